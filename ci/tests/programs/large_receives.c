/* Large messages from rank 0 to rank 1, into buffers that the BTL may and may not write itself.
 * Each must get the right words, and nothing around them may change. */
#include "check.h"

enum {
    COUNT = 700001,
    ROOM = 2 * COUNT + 8,
};

/* The type has `kept` words, `stride` apart, from the word `first` of its buffer on. */
static void transfer(int label, MPI_Datatype type, int count, int first, int stride, int kept)
{
    int *data = rank == 0 ? words(label, COUNT) : words(-2, ROOM);
    MPI_Type_commit(&type);
    if (rank == 0) {
        MPI_Send(data, COUNT, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
        int status = MPI_Recv(data, count, type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(status == (kept < COUNT ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
        for (int i = 0; i < ROOM; i++) {
            int index = (i - first) / stride;
            int is_sent = i >= first && (i - first) % stride == 0 && index < kept;
            CHECK(data[i] == (is_sent ? word(label, index) : word(-2, i)));
        }
    }
    free(data);
}

int main(void)
{
    begin(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Datatype shifted, padded, strided;
    MPI_Type_indexed(1, (int[]){COUNT}, (int[]){3}, MPI_INT, &shifted);
    MPI_Type_create_resized(shifted, 0, ROOM * sizeof(int), &padded);
    MPI_Type_vector(COUNT, 1, 2, MPI_INT, &strided);
    for (int label = 0; label < 2; label++) {
        transfer(label, MPI_INT, COUNT, 0, 1, COUNT);
        transfer(label, MPI_INT, ROOM, 0, 1, COUNT);
        transfer(label, MPI_INT, COUNT - 1, 0, 1, COUNT - 1);
        transfer(label, MPI_INT, COUNT / 3, 0, 1, COUNT / 3);
        transfer(label, MPI_INT, 0, 0, 1, 0);
        transfer(label, shifted, 1, 3, 1, COUNT);
        transfer(label, padded, 1, 3, 1, COUNT);
        transfer(label, strided, 1, 0, 2, COUNT);
    }
    return end();
}
