#include "mpi-plugin/launch/openmpi/ras/host_lists.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/units.h"

#define BLANKS " \t\f\v"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HEAD_NAMES "@(head|10.1.255.254)"
#define LOCAL_NAMES "@(localhost|127.*)"
#define SLOTS_KEYS "@(slots|cpu|count)"
#define LIMIT_KEYS "@(max[-_]" SLOTS_KEYS "|" SLOTS_KEYS "[-_]max)"
#define SSH_KEYS "@(user?([-_])name|port)"
#define MAX_COUNT 1000000
#define NO_COUNT UINT32_MAX

typedef struct {
    uint32_t host;
    uint32_t count;       /* of slots, or NO_COUNT */
    uint32_t limit;       /* max_slots, or NO_COUNT */
    uint32_t rank;        /* in a rank file; or else NO_COUNT */
    const char *relative; /* in place of the host: Open MPI's own +n2 or +e */
    const char *binding;  /* the rest of a rank file's line */
} entry;

/* What all the entries ask of one host. */
typedef struct {
    uint32_t entries, slots;
    bool counted; /* Its slots are stated, by a count or by repeating it. */
    bool written;
} request;

typedef struct {
    lb_host_rules *rules;
    entry *entries;
    size_t count;
    uint32_t hosts; /* different ones */
    request requests[LB_MAX_HOSTS];
} host_list;

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static uint32_t host_at(const lb_topology *topology, uint32_t address)
{
    if (address - LB_MANAGEMENT_NETWORK - 1 < topology->host_count)
        return address - LB_MANAGEMENT_NETWORK - 1;
    for (uint32_t directed_link = 0; directed_link < 2 * topology->link_count && address;
         directed_link++)
        if (lb_directed_link_source(topology, directed_link)->address == address)
            return lb_directed_link_source(topology, directed_link)->node;
    return LB_NO_NODE;
}

/* As for ssh, a name may have a user in front and a domain behind. */
static bool resolve(const lb_host_rules *rules, char *name, uint32_t *host, lb_error *error)
{
    const lb_topology *topology = rules->topology;
    char *user_end = strrchr(name, '@');
    name = user_end ? user_end + 1 : name;
    if (!matches("+([0-9.])", name))
        name[strcspn(name, ".")] = '\0';
    const char *node = matches(LOCAL_NAMES, name) ? rules->local : name;
    if (matches(HEAD_NAMES, node))
        return lb_bad_input(error,
                            "'%s' is the head node, which has no emulated link and runs no ranks; "
                            "name a host, from h0 to h%u",
                            LB_SHOWN(name), topology->host_count - 1);
    struct in_addr address;
    if (inet_pton(AF_INET, node, &address) != 1)
        return lb_topology_host(topology, node, host, error);
    *host = host_at(topology, ntohl(address.s_addr));
    return *host != LB_NO_NODE ||
           lb_bad_input(error, "no host has the address %s; name a host, from h0 to h%u", node,
                        topology->host_count - 1);
}

static bool parse_slots(const char *text, uint32_t *count, lb_error *error)
{
    return lb_parse_count(text, 0, MAX_COUNT, count, error) ||
           lb_bad_input(error, "the number of slots: %s", error->text);
}

/* NAME or NAME:SLOTS. */
static bool parse_host(const lb_host_rules *rules, char *token, entry *parsed, lb_error *error)
{
    *parsed = (entry){.count = NO_COUNT, .limit = NO_COUNT, .rank = NO_COUNT};
    if (matches("[+]@(n+([0-9])|e?(?(:)+([0-9])))", token)) {
        parsed->relative = token;
        return true;
    }
    char *name = strsep(&token, ":");
    if (token && matches("@([*]|auto)", token))
        parsed->count = rules->topology->slots;
    else if (token && !parse_slots(token, &parsed->count, error))
        return false;
    return resolve(rules, name, &parsed->host, error);
}

static bool add(host_list *list, entry parsed, lb_error *error)
{
    list->entries = lb_grown(list->entries, list->count, sizeof parsed);
    list->entries[list->count++] = parsed;
    list->rules->entries = (uint32_t)list->count;
    if (parsed.relative)
        return true;
    const lb_topology *topology = list->rules->topology;
    request *asked = &list->requests[parsed.host];
    list->hosts += asked->entries++ == 0;
    asked->slots = MIN(asked->slots + (parsed.count == NO_COUNT ? 1 : parsed.count), MAX_COUNT);
    asked->counted |= asked->entries > 1 || parsed.count != NO_COUNT;
    bool places = list->rules->in_sequence || parsed.rank != NO_COUNT;
    return !places || list->rules->oversubscribes || asked->entries <= topology->slots ||
           lb_bad_input(
               error,
               "%s is given more ranks than its %u slots; raise `slots` in the topology, or "
               "add --oversubscribe",
               topology->nodes[parsed.host].name, topology->slots);
}

static uint32_t granted(lb_host_rules *rules, uint32_t slots)
{
    bool too_many = slots > rules->topology->slots && !rules->oversubscribes;
    rules->lowered |= too_many;
    return too_many ? rules->topology->slots : slots;
}

/* `--host h0,h1 -np 2` means a rank on each, however many slots they have. */
static bool names_each_rank(const host_list *list, uint32_t ranks)
{
    uint64_t slots = 0;
    for (uint32_t host = 0; host < list->rules->topology->host_count; host++)
        slots += list->requests[host].slots;
    return list->hosts > 1 && ranks > 0 && ranks <= slots;
}

static char *write_list(host_list *list, uint32_t ranks)
{
    const lb_topology *topology = list->rules->topology;
    bool as_counted = names_each_rank(list, ranks);
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    for (const entry *each = list->entries; each < list->entries + list->count; each++) {
        request *asked = &list->requests[each->host];
        const char *comma = ftell(out) ? "," : "";
        const char *name = each->relative ? each->relative : topology->nodes[each->host].name;
        if (each->relative || list->rules->in_sequence) {
            fprintf(out, "%s%s", comma, name);
        } else if (!asked->written) {
            uint32_t slots = asked->counted || as_counted ? asked->slots : topology->slots;
            fprintf(out, "%s%s:%u", comma, name, granted(list->rules, slots));
            asked->written = true;
        }
    }
    fclose(out);
    return text;
}

char *lb_host_list_rewrite(lb_host_rules *rules, const char *list, uint32_t ranks, lb_error *error)
{
    static const char separators[] = ",\r\n" BLANKS;
    host_list read = {.rules = rules};
    char *copy = lb_strdup(list);
    char *rest = NULL;
    bool ok = true;
    for (char *token = strtok_r(copy, separators, &rest); token && ok;
         token = strtok_r(NULL, separators, &rest)) {
        entry parsed;
        ok = parse_host(rules, token, &parsed, error) && add(&read, parsed, error);
    }
    ok = ok && (read.count > 0 || lb_bad_input(error, "it names no host; write one, such as h0"));
    char *rewritten = ok ? write_list(&read, ranks) : NULL;
    free(read.entries);
    free(copy);
    return rewritten;
}

/* Blanks out the three kinds of comment, and leaves one line feed at the end of each line. */
static void strip_comments(char *text)
{
    for (char *at = text; (at = strchr(at, '\r')); at++)
        *at = at[1] == '\n' ? ' ' : '\n';
    for (char *at = text; *at;) {
        char *end = at;
        if (*at == '#' || strncmp(at, "//", 2) == 0)
            end = strchrnul(at, '\n');
        else if (strncmp(at, "/*", 2) == 0 && strstr(at + 2, "*/"))
            end = strstr(at + 2, "*/") + 2;
        else
            at++;
        for (; at < end; at++)
            *at = *at == '\n' ? '\n' : ' ';
    }
}

static char *next_token(char **rest)
{
    return strtok_r(NULL, "=" BLANKS, rest);
}

/* The rest of a line such as "rank 0=h1 slot=0", after its first token. */
static bool parse_rank(const lb_host_rules *rules, char **rest, entry *parsed, lb_error *error)
{
    const char *number = next_token(rest);
    char *name = next_token(rest);
    if (!name)
        return lb_bad_input(error, "a rank's line is like 'rank 0=h1 slot=0'");
    if (!parse_host(rules, name, parsed, error))
        return false;
    parsed->binding = *rest;
    return lb_parse_count(number, 0, MAX_COUNT, &parsed->rank, error) ||
           lb_bad_input(error, "the rank: %s", error->text);
}

static bool parse_settings(char **rest, entry *parsed, lb_error *error)
{
    for (const char *key = NULL; (key = next_token(rest));) {
        const char *value = next_token(rest);
        uint32_t *number = matches(SLOTS_KEYS, key)   ? &parsed->count
                           : matches(LIMIT_KEYS, key) ? &parsed->limit
                                                      : NULL;
        if (!value || (!number && !matches(SSH_KEYS, key)))
            return lb_bad_input(
                error,
                "cannot read '%s'; a line is one host, with slots=N and max_slots=N "
                "if you like",
                LB_SHOWN(key));
        if (number && !parse_slots(value, number, error))
            return false;
    }
    return true;
}

static bool parse_line(host_list *list, char *line, lb_error *error)
{
    char *rest = NULL;
    char *first = strtok_r(line, BLANKS, &rest);
    if (!first)
        return true;
    entry parsed;
    bool ok = matches("rank", first) ? parse_rank(list->rules, &rest, &parsed, error)
                                     : parse_host(list->rules, first, &parsed, error) &&
                                           parse_settings(&rest, &parsed, error);
    return ok && add(list, parsed, error);
}

static void write_slots(FILE *out, lb_host_rules *rules, const request *asked, uint32_t limit)
{
    uint32_t slots = asked->counted ? granted(rules, asked->slots) : rules->topology->slots;
    if (asked->counted || limit != NO_COUNT)
        fprintf(out, " slots=%u", MIN(slots, limit));
    if (limit != NO_COUNT)
        fprintf(out, " max_slots=%u", limit);
}

static int compare_ranks(const void *one, const void *other)
{
    uint32_t first = ((const entry *)one)->rank;
    uint32_t second = ((const entry *)other)->rank;
    return (first > second) - (first < second);
}

static char *write_file(host_list *list)
{
    if (list->entries[0].rank != NO_COUNT) /* Open MPI takes rank 0 only on the first line. */
        qsort(list->entries, list->count, sizeof *list->entries, compare_ranks);
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    for (const entry *each = list->entries; each < list->entries + list->count; each++) {
        request *asked = &list->requests[each->host];
        const char *name =
            each->relative ? each->relative : list->rules->topology->nodes[each->host].name;
        if (each->rank != NO_COUNT) {
            fprintf(out, "rank %u=%s %s\n", each->rank, name, each->binding);
        } else if (each->relative || list->rules->in_sequence) {
            fprintf(out, "%s\n", name);
        } else if (!asked->written) {
            fputs(name, out);
            write_slots(out, list->rules, asked, each->limit);
            fputc('\n', out);
            asked->written = true;
        }
    }
    fclose(out);
    return text;
}

char *lb_host_file_rewrite(lb_host_rules *rules, const char *path, const char *text,
                           lb_error *error)
{
    const size_t mark = strlen(BYTE_ORDER_MARK);
    char *lines = lb_strdup(text + (strncmp(text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0));
    strip_comments(lines);
    host_list read = {.rules = rules};
    bool ok = true;
    size_t number = 1;
    for (char *rest = lines; rest && ok; number++)
        ok = parse_line(&read, strsep(&rest, "\n"), error) ||
             lb_bad_input(error, "%s:%zu: %s", LB_SHOWN_PATH(path), number, error->text);
    ok = ok && (read.count > 0 || lb_bad_input(error, "%s names no host; write one on each line",
                                               LB_SHOWN_PATH(path)));
    char *rewritten = ok ? write_file(&read) : NULL;
    free(read.entries);
    free(lines);
    return rewritten;
}
