#include "runtime/dilation/page.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A century: far enough for "never", and near enough to add to. */
#define FAR (100 * 365 * 86400.0 * LB_SECOND)

static lb_page *map(int fd, size_t size)
{
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return page == MAP_FAILED ? NULL : page;
}

lb_page *lb_page_create(const char *path, double factor, uint32_t hosts, uint32_t slots,
                        lb_error *error)
{
    size_t size = sizeof(lb_page) + hosts * sizeof(lb_page_host);
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    lb_page *page = fd >= 0 ? map(fd, ftruncate(fd, (off_t)size) == 0 ? size : 0) : NULL;
    if (!page) {
        lb_fail(error, "cannot create %s: %s", path, strerror(errno));
        return NULL;
    }
    page->factor = factor;
    page->slots = slots;
    page->host_count = hosts;
    page->epoch = lb_now();
    for (clockid_t id = 0; id < LB_CLOCK_IDS; id++) {
        struct timespec now;
        if (id != CLOCK_MONOTONIC && clock_gettime(id, &now) == 0)
            page->offsets[id] = now.tv_sec * LB_SECOND + now.tv_nsec - lb_now();
    }
    /* A coarse clock's lag at this moment would stay with it for good. */
    page->offsets[CLOCK_MONOTONIC_COARSE] = 0;
    page->offsets[CLOCK_REALTIME_COARSE] = page->offsets[CLOCK_REALTIME];
    return page;
}

lb_page *lb_page_open(const char *path)
{
    struct stat status = {0};
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    fstat(fd, &status);
    return map(fd, (size_t)status.st_size);
}

lb_time lb_page_stretch(const lb_page *page, lb_time duration)
{
    double stretched = (double)duration * page->factor;
    return (lb_time)(stretched > FAR ? FAR : stretched < -FAR ? -FAR : stretched);
}

lb_time lb_page_emulated(const lb_page *page, lb_time real)
{
    return page->epoch + (lb_time)((double)(real - page->epoch) / page->factor);
}

/* Rounded up, so that a sleeper wakes to find its deadline passed. */
lb_time lb_page_real(const lb_page *page, lb_time emulated)
{
    return page->epoch + lb_page_stretch(page, emulated - page->epoch + 1);
}

void lb_page_note_escape(lb_page *page, const char *program)
{
    strncpy(page->escapee, program, sizeof page->escapee - 1);
    page->escapes++;
}
