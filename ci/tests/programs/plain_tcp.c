/* Rank 0 talks to rank 1 over a socket of its own, at the address that is given. The socket has
 * Linux's defaults, as PMIx's have, so a second short write waits until the first is acknowledged.
 */
#include <arpa/inet.h>
#include <unistd.h>

#include "check.h"
#include "timing.h"

#define ROUNDS 50

static int connect_ranks(const char *address)
{
    struct sockaddr_in place = {.sin_family = AF_INET};
    struct sockaddr *generic = (struct sockaddr *)&place;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (rank == 1)
        CHECK(listen(fd, 1) == 0 && getsockname(fd, generic, &(socklen_t){sizeof place}) == 0);
    MPI_Bcast(&place.sin_port, 1, MPI_UINT16_T, 1, MPI_COMM_WORLD);
    if (rank == 1)
        return accept(fd, NULL, NULL);
    CHECK(inet_aton(address, &place.sin_addr) && connect(fd, generic, sizeof place) == 0);
    return fd;
}

static void converse(int fd, int rounds)
{
    char both[2];
    for (int turn = 0; turn < 2 * rounds; turn++) {
        if (turn % 2 == rank)
            CHECK(write(fd, "a", 1) == 1 && write(fd, "b", 1) == 1);
        else
            CHECK(recv(fd, both, sizeof both, MSG_WAITALL) == sizeof both);
    }
}

int main(int count, char **arguments)
{
    begin(MPI_THREAD_SINGLE);
    CHECK(count == 2);
    int fd = connect_ranks(arguments[1]);
    converse(fd, 1);
    int64_t began = now();
    converse(fd, ROUNDS);
    if (rank == 0)
        show("round", (now() - began) / ROUNDS);
    return MPI_Finalize();
}
