/* Usage: replay ROUNDS SRC,DST,BYTES...
 * In each round, all the listed messages are sent at once. A SRC or DST of -1 stands for every
 * rank. Prints {"seconds"} from the common start to the last arrival, and checks what arrives. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int peer, words;
    unsigned *data;
} message;

static int rank, ranks;

static unsigned word(int from, int to, int index)
{
    return (unsigned)index * 2654435761U + (unsigned)(from << 16 | to);
}

static size_t list_messages(char **rows, bool sends, message *list)
{
    size_t count = 0;
    for (; *rows; rows++) {
        char *rest = *rows;
        long ends[2] = {0, 0};
        for (int end = 0; end < 2; end++, rest++)
            ends[end] = strtol(rest, &rest, 10);
        int words = (int)(strtol(rest, NULL, 10) / (long)sizeof(unsigned));
        long own = ends[!sends];
        long other = ends[sends];
        for (int peer = 0; peer < ranks && (own < 0 || own == rank); peer++)
            if (peer != rank && (other < 0 || other == peer))
                list[count++] = (message){peer, words, calloc((size_t)words, sizeof(unsigned))};
    }
    return count;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    size_t most = 2 * (size_t)argc * (size_t)ranks;
    message *all = calloc(most, sizeof *all);
    MPI_Request *requests = calloc(most, sizeof(MPI_Request));
    size_t receives = list_messages(argv + 2, false, all);
    size_t count = receives + list_messages(argv + 2, true, all + receives);
    for (size_t i = receives; i < count; i++)
        for (int k = 0; k < all[i].words; k++)
            all[i].data[k] = word(rank, all[i].peer, k);
    MPI_Barrier(MPI_COMM_WORLD);
    double times[2] = {-MPI_Wtime(), 0};
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        for (size_t i = 0; i < count; i++)
            if (i < receives)
                MPI_Irecv(all[i].data, all[i].words, MPI_UNSIGNED, all[i].peer, 0, MPI_COMM_WORLD,
                          &requests[i]);
            else
                MPI_Isend(all[i].data, all[i].words, MPI_UNSIGNED, all[i].peer, 0, MPI_COMM_WORLD,
                          &requests[i]);
        MPI_Waitall((int)count, requests, MPI_STATUSES_IGNORE);
    }
    times[1] = MPI_Wtime();
    for (size_t i = 0; i < receives; i++)
        for (int k = 0; k < all[i].words; k++)
            if (all[i].data[k] != word(all[i].peer, rank, k))
                MPI_Abort(MPI_COMM_WORLD, 1);
    for (size_t i = 0; i < count; i++)
        free(all[i].data);
    free(all);
    free(requests);
    return MPI_Allreduce(MPI_IN_PLACE, times, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD) ||
           (rank == 0 && printf("{\"seconds\": %.9f}\n", times[0] + times[1]) < 0) ||
           MPI_Finalize();
}
