/* Places an MPICH job's ranks as mpirun would place those of Open MPI. Hosts are named, and kept to
 * their slots, by the same rules: this reads what host_lists.h has rewritten. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "mpi-plugin/launch/mpich/mpich.h"
#include "mpi-plugin/launch/openmpi/ras/host_files.h"

#define BLANKS " \t\r"

typedef struct {
    uint32_t host, slots;
} entry;

typedef struct {
    entry *items;
    size_t count;
} entry_list;

typedef struct {
    lb_mpich_line *line;
    lb_host_rules rules;
    const uint32_t *planned;
    uint32_t used[LB_MAX_HOSTS];
    uint32_t *hosts; /* of each rank so far */
    uint32_t ranks;
} placer;

static void add_entry(entry_list *list, uint32_t host, uint32_t slots)
{
    list->items = lb_grown(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = (entry){host, slots};
}

/* Items are "h1", "h1:2", "h1 slots=2 ..." or "rank 0=h1 ...", the last in order. Frees the text.
 */
static bool read_rewritten(const placer *self, char *text, const char *separator, entry_list *list,
                           lb_error *error)
{
    bool ok = text != NULL;
    for (char *rest = text, *item = NULL; ok && (item = strsep(&rest, separator)) && *item;) {
        uint32_t rank = (uint32_t)list->count;
        uint32_t host = 0;
        uint32_t slots = self->rules.in_sequence ? 1 : self->rules.topology->slots;
        if (sscanf(item, "rank %u=h%u", &rank, &host) != 2 &&
            sscanf(item, "h%u:%u", &host, &slots) != 2 &&
            sscanf(item, "h%u slots=%u", &host, &slots) < 1)
            ok = lb_bad_input(error, "'%s' cannot be used with MPICH; name the host itself",
                              LB_SHOWN(item));
        else if (rank != list->count)
            ok = lb_bad_input(error, "the rank file needs one line for rank %zu", list->count);
        add_entry(list, host, slots);
    }
    free(text);
    return ok;
}

static bool read_list(placer *self, const char *hosts, uint32_t ranks, entry_list *list,
                      lb_error *error)
{
    return read_rewritten(self, lb_host_list_rewrite(&self->rules, hosts, ranks, error), ",", list,
                          error) ||
           lb_bad_input(error, "--host %s: %s", LB_SHOWN(hosts), error->text);
}

static bool read_file(placer *self, const char *file, entry_list *list, lb_error *error)
{
    char *copy = lb_strdup(file);
    bool copied = lb_host_file_replace(&self->rules, &copy, P_tmpdir, error);
    bool ok = copied && read_rewritten(self, lb_file_text(copy, error), "\n", list, error);
    if (copied)
        unlink(copy);
    free(copy);
    return ok;
}

/* For Hydra, each mention is an entry of its own, with one slot unless it has a count. */
static bool read_mentions(placer *self, char *text, entry_list *list, lb_error *error)
{
    bool ok = text != NULL;
    for (char *rest = text, *item = NULL; ok && (item = strsep(&rest, "\n"));) {
        item[strcspn(item, "#")] = '\0';
        for (const char *name = NULL; ok && (name = strsep(&item, "," BLANKS));)
            if (*name && (ok = read_list(self, name, 0, list, error)) && list->count &&
                !strchr(name, ':'))
                list->items[list->count - 1].slots = 1;
    }
    free(text);
    return ok &&
           (list->count > 0 || lb_bad_input(error, "no host is named; write one, such as h0"));
}

static void list_all_hosts(const placer *self, entry_list *list)
{
    const lb_topology *topology = self->rules.topology;
    bool by_slot = self->line->mapping == LB_MAP_AS_PLANNED && !self->line->per_host;
    bool is_listed[LB_MAX_HOSTS] = {0};
    for (uint32_t slot = 0; slot < topology->host_count * topology->slots; slot++) {
        uint32_t host = self->planned[slot];
        if (by_slot && list->count && list->items[list->count - 1].host == host)
            list->items[list->count - 1].slots++;
        else if (by_slot || !is_listed[host])
            add_entry(list, host, by_slot || self->rules.in_sequence ? 1 : topology->slots);
        is_listed[host] = true;
    }
}

static bool list_hosts(placer *self, const lb_mpich_program *program, entry_list *list,
                       lb_error *error)
{
    bool is_hydras = self->line->is_hydras;
    if (program->host_file && program->hosts.count)
        return lb_bad_input(error, "under MPICH, name hosts either in a file or with --host");
    if (program->host_file)
        return is_hydras ? read_mentions(self, lb_file_text(program->host_file, error), list, error)
                         : read_file(self, program->host_file, list, error);
    if (!program->hosts.count) {
        list_all_hosts(self, list);
        return true;
    }
    char *hosts = lb_strv_join(program->hosts.items, ",");
    bool ok = is_hydras ? read_mentions(self, lb_strdup(hosts), list, error)
                        : read_list(self, hosts, program->ranks, list, error);
    free(hosts);
    return ok;
}

static void place_rank(placer *self, uint32_t host)
{
    self->hosts = lb_grown(self->hosts, self->ranks, sizeof *self->hosts);
    self->hosts[self->ranks++] = host;
    self->used[host]++;
}

static uint32_t slots_in(entry_list list)
{
    uint64_t slots = 0;
    for (size_t i = 0; i < list.count; i++)
        slots += list.items[i].slots;
    return (uint32_t)MIN(slots, LB_MPICH_MAX_RANKS + 1);
}

/* Leaves each entry the slots that this program may fill. */
static void deduct_earlier_programs(const placer *self, entry_list list)
{
    uint32_t taken[LB_MAX_HOSTS];
    memcpy(taken, self->used, sizeof taken);
    for (entry *each = list.items; each < list.items + list.count; each++) {
        uint32_t lost = MIN(taken[each->host], each->slots);
        taken[each->host] -= lost;
        each->slots -= lost;
    }
}

static void place_by_node(placer *self, entry_list list, uint32_t ranks)
{
    for (uint32_t round = 0; ranks > 0; round++)
        for (size_t i = 0; i < list.count && ranks > 0; i++)
            if (round < list.items[i].slots) {
                place_rank(self, list.items[i].host);
                ranks--;
            }
}

/* It begins the list again at its end. */
static void place_by_slot(placer *self, entry_list list, uint32_t skipped, uint32_t ranks)
{
    for (size_t i = 0; ranks > 0; i = (i + 1) % list.count)
        for (uint32_t slot = 0; slot < list.items[i].slots && ranks > 0; slot++)
            if (skipped > 0) {
                skipped--;
            } else {
                place_rank(self, list.items[i].host);
                ranks--;
            }
}

static bool place_program(placer *self, lb_mpich_program *program, entry_list list, lb_error *error)
{
    assert(list.count > 0); /* An empty list has been refused. */
    const lb_mpich_line *line = self->line;
    for (size_t i = 0; i < list.count && line->per_host; i++)
        list.items[i].slots = line->per_host;
    if (!line->is_hydras && !line->per_host && !self->rules.in_sequence)
        deduct_earlier_programs(self, list);
    uint32_t slots = slots_in(list);
    uint32_t ranks = program->ranks = program->ranks ? program->ranks : slots;
    bool may_exceed = line->is_hydras ? slots > 0 : line->oversubscribes && !line->per_host;
    if (!ranks || (ranks > slots && !may_exceed))
        return lb_bad_input(
            error,
            "there are not enough slots: %u ranks are asked for, and the hosts have "
            "%u free; ask for fewer, raise `slots` in the topology, or add "
            "--oversubscribe",
            MAX(ranks, 1), slots);
    if (self->ranks + ranks > LB_MPICH_MAX_RANKS)
        return lb_bad_input(error, "an MPICH job has at most %d ranks", LB_MPICH_MAX_RANKS);
    for (uint32_t extra = 0; !line->is_hydras && slots + extra < ranks; extra++)
        list.items[extra % list.count].slots++;
    bool continues = line->is_hydras ||
                     (self->rules.in_sequence && !program->hosts.count && !program->host_file);
    if (line->mapping == LB_MAP_BY_NODE)
        place_by_node(self, list, MIN(ranks, slots_in(list)));
    else
        place_by_slot(self, list, continues ? self->ranks : 0, ranks);
    return true;
}

/* Hydra has one list of hosts for all programs. */
static const lb_mpich_program *source_of_hosts(const lb_mpich_line *line,
                                               const lb_mpich_program *program)
{
    for (size_t i = 0; i < line->program_count && line->is_hydras; i++)
        if (line->programs[i].host_file || line->programs[i].hosts.count)
            return &line->programs[i];
    return program;
}

static bool check_slots(const placer *self, lb_error *error)
{
    const lb_topology *topology = self->rules.topology;
    for (uint32_t host = 0; host < topology->host_count && !self->line->oversubscribes; host++)
        if (self->used[host] > topology->slots)
            return lb_bad_input(error,
                                "%s is given more ranks than its %u slots; raise `slots` in the "
                                "topology, or add --oversubscribe",
                                topology->nodes[host].name, topology->slots);
    return true;
}

static bool repeats_after(const placer *self, uint32_t period)
{
    return self->hosts[period - 1] != self->hosts[0] &&
           memcmp(self->hosts, self->hosts + period,
                  (self->ranks - period) * sizeof *self->hosts) == 0;
}

/* Hydra takes each line for a node of its own, and begins the file again at its end. So a placement
 * that repeats is written once, and its hosts are then one node each. */
static char *host_file_of(const placer *self)
{
    assert(self->hosts); /* Each program has a rank. */
    uint32_t period = 1;
    while (period < self->ranks && !repeats_after(self, period))
        period++;
    lb_strv lines = {0};
    for (uint32_t first = 0, end = 0; first < period; first = end) {
        while (end < period && self->hosts[end] == self->hosts[first])
            end++;
        lb_strv_add(&lines, "%s:%u\n", self->rules.topology->nodes[self->hosts[first]].name,
                    end - first);
    }
    char *text = lb_strv_join(lines.items, "");
    lb_strv_clear(&lines);
    return text;
}

char *lb_mpich_place(lb_mpich_line *line, const lb_topology *topology, const uint32_t *planned,
                     const char *local, lb_error *error)
{
    placer self = {.line = line,
                   .rules = {.topology = topology,
                             .local = local,
                             .oversubscribes = line->oversubscribes || line->is_hydras,
                             .in_sequence = line->mapping == LB_MAP_IN_SEQUENCE},
                   .planned = planned};
    bool ok = true;
    for (size_t i = 0; i < line->program_count && ok; i++) {
        entry_list list = {0};
        ok = list_hosts(&self, source_of_hosts(line, &line->programs[i]), &list, error) &&
             place_program(&self, &line->programs[i], list, error);
        free(list.items);
    }
    char *file = ok && check_slots(&self, error) ? host_file_of(&self) : NULL;
    if (file && self.rules.lowered)
        lb_log("hosts keep the topology's `slots` of %u, although more were asked for; for more, "
               "raise that or add --oversubscribe",
               topology->slots);
    free(self.hosts);
    return file;
}
