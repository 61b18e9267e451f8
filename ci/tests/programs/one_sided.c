/* Every kind of window and of synchronisation, with threads allowed, as mpi4py asks. */
#include "check.h"

#define COUNT 50001
#define BYTES (COUNT * (MPI_Aint)sizeof(int))

static int next, previous;

static void fences(MPI_Win window, int *memory)
{
    int *out = words(rank, COUNT);
    int *in = words(0, COUNT);
    MPI_Win_fence(0, window);
    MPI_Put(out, COUNT, MPI_INT, next, 0, COUNT, MPI_INT, window);
    MPI_Win_fence(0, window);
    CHECK(are_words(memory, previous, COUNT));
    MPI_Get(in, COUNT, MPI_INT, next, 0, COUNT, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    CHECK(are_words(in, rank, COUNT));
    free(out);
    free(in);
}

static MPI_Group group_of(int member)
{
    MPI_Group world;
    MPI_Group one;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &member, &one);
    return one;
}

static void post_and_start(MPI_Win window, int *memory)
{
    int *out = words(2 * rank + 1, COUNT);
    memset(memory, 0, BYTES);
    MPI_Win_post(group_of(previous), 0, window);
    MPI_Win_start(group_of(next), 0, window);
    MPI_Accumulate(out, COUNT, MPI_INT, next, 0, COUNT, MPI_INT, MPI_SUM, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    CHECK(are_words(memory, 2 * previous + 1, COUNT));
    free(out);
}

/* Three counters on rank 0: under a lock, by fetch-and-add, and by compare-and-swap. */
static void count_together(MPI_Win window, int *memory)
{
    const int one = 1;
    memset(memory, 0, BYTES);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int round = 0; round < 5; round++) {
        int value = 0;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_flush(0, window);
        value++;
        MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_unlock(0, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock_all(0, window);
    for (int expected = 0, found = -1, wins = 0; wins < 5; expected = found) {
        int raised = expected + 1;
        int ignored = 0;
        MPI_Compare_and_swap(&raised, &expected, &found, MPI_INT, 0, 2, window);
        MPI_Win_flush(0, window);
        if (found == expected && ++wins)
            MPI_Fetch_and_op(&one, &ignored, MPI_INT, 0, 1, MPI_SUM, window);
        MPI_Win_flush(0, window);
    }
    MPI_Win_unlock_all(window);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int counter = 0; rank == 0 && counter < 3; counter++)
        CHECK(memory[counter] == 5 * ranks);
}

/* Strided at both ends, and of a type with padding. Rank 1 holds the greatest value. */
static void derived_types(MPI_Win window, int *memory)
{
    MPI_Datatype halves;
    MPI_Type_vector(1000, 1, 2, MPI_INT, &halves);
    MPI_Type_commit(&halves);
    int *out = words(2 * rank + 1, 1000);
    int old[2000] = {0};
    struct {
        double value;
        int index;
    } best[2] = {{0, rank}, {rank == 1 % ranks, rank}};
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < COUNT; i++)
        memory[i] = i < 2000 ? i : 0;
    MPI_Win_fence(0, window);
    MPI_Get_accumulate(out, 1000, MPI_INT, old, 1, halves, next, 0, 1, halves, MPI_SUM, window);
    MPI_Accumulate(best, 2, MPI_DOUBLE_INT, 0, 2000, 2, MPI_DOUBLE_INT, MPI_MAXLOC, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    for (int i = 0; i < 2000; i++)
        CHECK(old[i] == (i % 2 ? 0 : i) &&
              memory[i] == (i % 2 ? i : i + word(2 * previous + 1, i / 2)));
    memcpy(best, memory + 2000, sizeof best);
    CHECK(rank != 0 || (best[1].value == 1 && best[1].index == 1 % ranks));
    MPI_Type_free(&halves);
    free(out);
}

static void less_than_the_target_holds(MPI_Win window, int *memory)
{
    const int two[2] = {5, 6};
    memset(memory, 0, BYTES);
    MPI_Win_fence(0, window);
    MPI_Put(two, 2, MPI_INT, next, 0, 3, MPI_INT, window);
    MPI_Accumulate(two, 1, MPI_INT, next, 3, 2, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    CHECK(memcmp(memory, (int[]){5, 6, 0, 5, 0}, 5 * sizeof(int)) == 0);
}

static void misuse(MPI_Win window)
{
    int value = 0;
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    CHECK(MPI_Put(&value, 1, MPI_INT, next, 0, 1, MPI_INT, window) == MPI_ERR_RMA_SYNC);
    CHECK(MPI_Win_unlock(next, window) == MPI_ERR_RMA_SYNC);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
    CHECK(MPI_Put(&value, 1, MPI_INT, next, COUNT, 1, MPI_INT, window) == MPI_ERR_RMA_RANGE);
    MPI_Win_unlock(next, window);
}

static void use(MPI_Win window, int *memory, int is_ours)
{
    fences(window, memory);
    post_and_start(window, memory);
    count_together(window, memory);
    if (is_ours) {
        derived_types(window, memory);
        less_than_the_target_holds(window, memory);
        misuse(window);
    }
    MPI_Win_free(&window);
}

static void dynamic(int *memory)
{
    MPI_Win window;
    MPI_Aint address = 0;
    MPI_Request request;
    int *in = words(0, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        memory[i] = word(rank + 7, i);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_attach(window, memory, BYTES);
    MPI_Get_address(memory, &address);
    MPI_Sendrecv_replace(&address, 1, MPI_AINT, previous, 0, next, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
    MPI_Rget(in, COUNT, MPI_INT, next, address, COUNT, MPI_INT, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(are_words(in, next + 7, COUNT));
    MPI_Win_unlock(next, window);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_detach(window, memory);
    MPI_Win_free(&window);
    free(in);
}

static int on_one_host(void)
{
    MPI_Comm host;
    int neighbours = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &neighbours);
    MPI_Comm_free(&host);
    return neighbours == ranks;
}

int main(void)
{
    static int own[COUNT];
    begin(MPI_THREAD_MULTIPLE);
    next = (rank + 1) % ranks;
    previous = (rank + ranks - 1) % ranks;
    MPI_Win window;
    int *allocated = NULL;
    MPI_Win_create(own, BYTES, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    use(window, own, 1);
    MPI_Win_allocate(BYTES, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &allocated, &window);
    use(window, allocated, !on_one_host());
    dynamic(own);
    return end();
}
