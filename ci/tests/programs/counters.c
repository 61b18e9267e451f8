/* Reads the BTL's counters through MPI_T, around one compressible message. */
#include "check.h"

#define COUNT 100000

static MPI_T_pvar_session session;

static MPI_T_pvar_handle watch(const char *name)
{
    int index = 0;
    int count = 0;
    MPI_T_pvar_handle handle;
    CHECK(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_COUNTER, &index) == MPI_SUCCESS);
    CHECK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count) == MPI_SUCCESS);
    return handle;
}

static unsigned long long value_of(MPI_T_pvar_handle handle)
{
    unsigned long long value = 0;
    CHECK(MPI_T_pvar_read(session, handle, &value) == MPI_SUCCESS);
    return value;
}

int main(void)
{
    int provided = 0;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    begin(MPI_THREAD_SINGLE);
    int *data = words(1, COUNT);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle payload = watch("btl_lambda_payload_bytes");
    MPI_T_pvar_handle wire = watch("btl_lambda_wire_bytes");
    if (rank == 0) {
        MPI_Send(data, COUNT, MPI_INT, 1, 0, MPI_COMM_WORLD);
        CHECK(value_of(payload) == COUNT * sizeof(int));
        CHECK(value_of(wire) > COUNT * 10 / 8);
        CHECK(value_of(wire) < COUNT * 2);
    } else {
        MPI_Recv(data, COUNT, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    free(data);
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
    return end();
}
