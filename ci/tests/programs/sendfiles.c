/* Makes so many calls of sendfile that some meet a checkpoint, at which Linux gives them up. */
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include "timing.h"

#define CALLS 15000

int main(void)
{
    static char bytes[4096];
    int pair[2];
    int file = memfd_create("zeros", 0);
    REQUIRE(ftruncate(file, sizeof bytes) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    for (int i = 0; i < CALLS; i++) {
        REQUIRE(sendfile(pair[0], file, &(off_t){0}, sizeof bytes) == sizeof bytes);
        REQUIRE(read(pair[1], bytes, sizeof bytes) == sizeof bytes);
    }
    show("calls", CALLS);
}
