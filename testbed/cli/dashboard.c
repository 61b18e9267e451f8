/* `lambdabed dashboard`: serves a running cluster's page over HTTP. The cluster is sampled on a
 * timer, so that its history has no gaps, and all browsers get the last sample's data. */
#include <arpa/inet.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <fnmatch.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/text.h"
#include "common/units.h"
#include "testbed/cli/verbs.h"
#include "testbed/pages/load_history.h"
#include "testbed/pages/page.h"
#include "testbed/report/links.h"
#include "testbed/report/report.h"

#define DEFAULT_PORT "8080"
#define MIN_PAUSE 2.0 /* real seconds between two samples */
/* A pause is so many times as long as its sample took, so that watching takes a hundredth of the
 * time. But it grows only gradually, for a slow sample may have waited rather than worked. */
#define PAUSE_PER_SAMPLE_TIME 100
#define MAX_PAUSE_GROWTH 1.5

typedef struct {
    const char *name; /* of the cluster, or NULL */
    struct event *timer;
    json_t *data; /* the page's */
    uint16_t port;
    /* Any user can connect to loopback. So once a class is watched, only a secret path is served.
     */
    lb_text secret_path;
    bool is_secret, has_announced;
    /* The last sample: */
    lb_reported_links links;
    double seconds;      /* emulated, since the cluster came up */
    lb_time ready_since; /* tells one cluster of this name from the next */
    double pause;
    lb_load_history history;
} dashboard;

/* `lambdabed link` may have changed the rate. The mean is 0 if it was unlimited for a time. */
static uint64_t mean_rate(const lb_topology *topology, uint32_t directed_link,
                          const lb_run_report *report, double from, double to)
{
    const lb_link *link = &topology->links[directed_link / 2];
    double rate = (double)lb_directed_link_parameters(topology, directed_link)->rate;
    double mean = rate;
    for (size_t i = 0; i < report->link_change_count; i++) {
        const lb_reported_link_change *change = &report->link_changes[i];
        if (strcmp(change->name, link->name) != 0 || change->seconds >= to)
            continue;
        if (rate == 0 && change->seconds > from)
            return 0;
        const json_t *there = json_array_get(report->link_changes_json, i);
        const json_t *back = directed_link % 2 ? json_object_get(there, "back") : NULL;
        double next = json_number_value(json_object_get(back ? back : there, "rate"));
        mean += (next - rate) * (to - fmax(change->seconds, from)) / (to - from);
        rate = next;
    }
    return rate > 0 ? (uint64_t)llround(mean) : 0;
}

static void add_to_history(dashboard *self, const lb_topology *topology,
                           const lb_run_report *report, const lb_live *live)
{
    double now = self->seconds + live->seconds;
    size_t count = MIN(topology->link_count, live->links.count);
    uint64_t *rates = lb_calloc(2 * count, sizeof *rates);
    for (uint32_t i = 0; i < 2 * count; i++)
        rates[i] = mean_rate(topology, i, report, self->seconds, now);
    lb_load_history_add(&self->history, self->seconds, now, live->links.items, rates, count);
    free(rates);
}

/* Takes over the report's links. The first sample of a cluster only starts its history. */
static json_t *data_of_sample(dashboard *self, const lb_topology *topology, lb_run_report *report,
                              lb_error *error)
{
    double seconds = lb_run_report_length(report);
    lb_reported_links recent = lb_reported_links_copy(&report->links);
    bool counted = report->links.items && seconds > self->seconds &&
                   (!self->links.items || lb_reported_links_subtract(&recent, &self->links, error));
    lb_live live = {counted ? recent : (lb_reported_links){0}, seconds - self->seconds};
    if (counted && self->links.items)
        add_to_history(self, topology, report, &live);
    json_t *data = lb_page_data_of_run(report, &live, error);
    if (report->links.items && seconds > self->seconds) {
        lb_reported_links_clear(&self->links);
        self->links = report->links;
        report->links = (lb_reported_links){0};
        self->seconds = seconds;
    }
    json_object_set_new(data, "history", lb_load_history_encode(&self->history, self->links.items));
    json_object_set_new(data, "cluster", json_integer(self->ready_since));
    lb_reported_links_clear(&recent);
    return data;
}

static json_t *sample(dashboard *self, const lb_cluster *cluster, double *pause, lb_error *error)
{
    lb_time began = lb_now();
    if (self->ready_since != lb_cluster_ready_since(cluster)) {
        lb_info("watching the cluster %s", cluster->name);
        lb_reported_links_clear(&self->links);
        lb_load_history_clear(&self->history);
        self->seconds = 0;
        self->ready_since = lb_cluster_ready_since(cluster);
    }
    lb_report_request whole = {.exit_status = -1};
    lb_run_report report;
    if (!lb_cluster_start(cluster, &whole.before, error) ||
        !lb_report_now(cluster, &whole, &report, error))
        return NULL;
    json_t *data = data_of_sample(self, cluster->topology, &report, error);
    lb_run_report_clear(&report);
    double wanted = PAUSE_PER_SAMPLE_TIME * (double)(lb_now() - began) / LB_SECOND;
    self->pause = *pause = MAX(*pause, MIN(wanted, MAX_PAUSE_GROWTH * self->pause));
    lb_debug("sampled at %g emulated seconds; pausing for %g real ones", self->seconds, *pause);
    return data;
}

static void announce(dashboard *self)
{
    printf("http://127.0.0.1:%u%s\n", self->port, self->is_secret ? self->secret_path.text : "/");
    fflush(stdout);
    self->has_announced = true;
}

/* Connects afresh each time, so that a page can stay open from one run to the next. */
static void renew(evutil_socket_t unused, short events, void *context)
{
    (void)unused, (void)events;
    dashboard *self = context;
    lb_cluster cluster;
    lb_error error = {.text = "the cluster is starting"};
    double pause = MIN_PAUSE;
    json_decref(self->data);
    bool ready = lb_cluster_connect(&cluster, self->name, &(bool){false}, &error) &&
                 lb_cluster_describe(&cluster, &error) && lb_cluster_ready_since(&cluster);
    bool becomes_secret = ready && cluster.info.is_class && !self->is_secret;
    self->is_secret |= becomes_secret;
    if (becomes_secret || !self->has_announced)
        announce(self);
    self->data = ready ? sample(self, &cluster, &pause, &error) : NULL;
    if (!self->data)
        self->data = json_pack("{ss ss}", "title", "Waiting for a cluster", "reason",
                               LB_SHOWN_PATH(error.text));
    json_object_set_new(self->data, "pause", json_real(pause));
    lb_cluster_close(&cluster);
    evtimer_add(self->timer, (&(struct timeval){(time_t)pause, (long)(fmod(pause, 1) * 1e6)}));
}

/* By DNS rebinding, a web page could read this one under another name. */
static bool is_loopback(const char *host)
{
    return host &&
           fnmatch("@(localhost|127.0.0.1)?(:+([0-9]))", host, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static void serve(struct evhttp_request *request, void *context)
{
    const dashboard *self = context;
    if (!is_loopback(evhttp_find_header(evhttp_request_get_input_headers(request), "Host"))) {
        evhttp_send_error(request, 403, "Use the name localhost or 127.0.0.1");
        return;
    }
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    bool has_secret = strncmp(path, self->secret_path.text, strlen(self->secret_path.text)) == 0;
    if (self->is_secret && !has_secret) {
        evhttp_send_error(request, 403, "Use the address that the dashboard has printed");
        return;
    }
    lb_error error = {0};
    bool is_page = strcmp(path, has_secret ? self->secret_path.text : "/") == 0;
    char *text =
        is_page ? lb_page_text("run", self->data, &error) : json_dumps(self->data, JSON_COMPACT);
    if (!text) {
        lb_log("%s", error.text);
        evhttp_send_error(request, HTTP_INTERNAL, NULL);
        return;
    }
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      is_page ? "text/html; charset=utf-8" : "application/json");
    evhttp_add_header(evhttp_request_get_output_headers(request), "Cache-Control", "no-store");
    evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
    free(text);
}

static bool listen_on(dashboard *self, struct evhttp *server, uint32_t port, lb_error *error)
{
    struct sockaddr_in address = {0};
    struct evhttp_bound_socket *bound =
        evhttp_bind_socket_with_handle(server, "127.0.0.1", (uint16_t)port);
    if (!bound)
        return lb_fail(error, "cannot listen on port %u: %s; give another --port, or 0 for any",
                       port, strerror(errno));
    getsockname(evhttp_bound_socket_get_fd(bound), (struct sockaddr *)&address,
                &(socklen_t){sizeof address});
    self->port = ntohs(address.sin_port);
    return true;
}

static bool draw_secret(dashboard *self, lb_error *error)
{
    unsigned long long secret[2];
    if (getrandom(secret, sizeof secret, 0) != sizeof secret)
        return lb_fail(error, "cannot get random bytes: %s", strerror(errno));
    self->secret_path = lb_sprintf("/%016llx%016llx/", secret[0], secret[1]);
    return true;
}

static bool show_dashboard(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    dashboard self = {.name = arguments->options[LB_OPTION_NAME]};
    uint32_t port = 0;
    if (!lb_parse_count(arguments->options[LB_OPTION_PORT] ? arguments->options[LB_OPTION_PORT]
                                                           : DEFAULT_PORT,
                        0, UINT16_MAX, &port, error))
        return lb_bad_input(error, "--port: %s", error->text);
    if ((self.name && !lb_state_check_name(self.name, error)) || !draw_secret(&self, error))
        return false;
    signal(SIGPIPE, SIG_IGN);
    struct event_base *loop = event_base_new();
    struct evhttp *server = evhttp_new(loop);
    evhttp_set_allowed_methods(server, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(server, 16384);
    evhttp_set_max_body_size(server, 0);
    evhttp_set_cb(server, "/", serve, &self);
    evhttp_set_cb(server, "/data.json", serve, &self);
    evhttp_set_cb(server, self.secret_path.text, serve, &self);
    evhttp_set_cb(server, lb_sprintf("%sdata.json", self.secret_path.text).text, serve, &self);
    self.timer = evtimer_new(loop, renew, &self);
    event_active(self.timer, EV_TIMEOUT, 0); /* so it runs before any request */
    bool served = listen_on(&self, server, port, error) &&
                  (event_base_dispatch(loop) == 0 || lb_fail(error, "the event loop failed"));
    event_free(self.timer);
    evhttp_free(server);
    event_base_free(loop);
    return served;
}

const lb_verb lb_verb_dashboard = {
    .name = "dashboard",
    .usage = "[OPTIONS]",
    .summary = "Serve a live, read-only view of a cluster on this machine's loopback",
    .example = "lambdabed dashboard --port 8080",
    .options = LB_TAKES(NAME) | LB_TAKES(PORT),
    .act = show_dashboard,
};
