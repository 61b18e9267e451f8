#include "topologies/model/counters.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/descriptors.h"
#include "common/memory.h"
#include "topologies/model/attachment.h"

lb_link_counters *lb_counters_map(const char *path, const lb_topology *topology, bool creates,
                                  lb_error *error)
{
    size_t size = (2 * topology->link_count + 1) * sizeof(lb_link_counters);
    if (lb_attachment_of(topology)->at_leaves)
        size += (size_t)topology->host_count * topology->host_count * sizeof(uint64_t);
    int fd = open(path, O_CLOEXEC | (creates ? O_RDWR | O_CREAT : O_RDONLY), 0644);
    void *mapped = fd >= 0 && (!creates || ftruncate(fd, (off_t)size) == 0)
                       ? mmap(NULL, size, PROT_READ | (creates ? PROT_WRITE : 0), MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    if (mapped == MAP_FAILED)
        lb_fail(error, "cannot map the links' counters in %s: %s", path, strerror(errno));
    lb_close(&fd);
    return mapped == MAP_FAILED ? NULL : mapped;
}

uint64_t *lb_counters_traffic(const lb_topology *topology, const lb_link_counters *counters)
{
    return lb_attachment_of(topology)->at_leaves
               ? (uint64_t *)(counters + 2 * topology->link_count + 1)
               : NULL;
}

int lb_counters_open_bell(const char *path, lb_error *error)
{
    char *bell = lb_format("%s.bell", path);
    int fd = mkfifo(bell, 0600) == 0 || errno == EEXIST
                 ? open(bell, O_RDWR | O_NONBLOCK | O_CLOEXEC)
                 : -1;
    if (fd < 0)
        lb_fail(error, "cannot open the pipe %s: %s", bell, strerror(errno));
    free(bell);
    return fd;
}

static json_t *direction_json(const lb_topology *topology, uint32_t directed_link,
                              lb_link_counters counters)
{
    return json_pack(
        "{ss ss sI sI sI sI}", "from",
        topology->nodes[lb_directed_link_source(topology, directed_link)->node].name, "to",
        topology->nodes[lb_directed_link_source(topology, directed_link ^ 1)->node].name, "bytes",
        (json_int_t)counters.bytes, "packets", (json_int_t)counters.packets, "drops",
        (json_int_t)counters.drops, "emulator_drops", (json_int_t)counters.emulator_drops);
}

json_t *lb_counters_json(const lb_topology *topology, const lb_link_counters *counters)
{
    json_t *links = json_array();
    for (uint32_t directed_link = 0; directed_link < 2 * topology->link_count; directed_link += 2) {
        const lb_link *link = &topology->links[directed_link / 2];
        lb_link_counters up = counters[directed_link];
        lb_link_counters down = counters[directed_link + 1];
        json_array_append_new(links,
                              json_pack("{ss ss sI s[oo]}", "name", link->name, "kind",
                                        lb_link_kind_name(link->kind), "bytes",
                                        (json_int_t)up.bytes + (json_int_t)down.bytes, "directions",
                                        direction_json(topology, directed_link, up),
                                        direction_json(topology, directed_link + 1, down)));
    }
    return links;
}
