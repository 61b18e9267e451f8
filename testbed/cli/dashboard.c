#include <arpa/inet.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/units.h"
#include "testbed/cli/verbs.h"
#include "testbed/pages/page.h"
#include "testbed/report/links.h"
#include "testbed/report/report.h"

#define DEFAULT_PORT "8080"
#define SHORTEST_PAUSE 2.0 /* real seconds between two pages */
#define GROWTH 1.5         /* from one pause to the next, for a slow look may only have waited */
#define PAUSES_A_LOOK 100  /* so that watching takes a hundredth of the time */

typedef struct {
    const char *name; /* of the cluster, or NULL */
    lb_draft page;
    lb_time renew_at;
    /* The last look: */
    json_t *links;
    double seconds; /* emulated, since the cluster came up */
    lb_time ready_since;
    double pause;
} dashboard;

static bool draw_cluster(dashboard *self, const lb_cluster *cluster, double *pause, lb_error *error)
{
    lb_time began = lb_now();
    if (self->ready_since != lb_cluster_ready_since(cluster)) {
        json_decref(self->links);
        self->links = NULL;
        self->seconds = 0;
        self->ready_since = lb_cluster_ready_since(cluster);
    }
    lb_report whole = {.exit_status = -1};
    if (!lb_cluster_start(cluster, &whole.before, error))
        return false;
    json_t *report = lb_report_now(cluster, &whole);
    double seconds = lb_json_number(report, "seconds");
    json_t *recent = json_deep_copy(json_object_get(report, "links"));
    bool counted =
        json_is_array(recent) && (!self->links || lb_links_subtract(recent, self->links, error));
    double wanted = PAUSES_A_LOOK * (double)(lb_now() - began) / LB_SECOND;
    self->pause = *pause = MAX(*pause, MIN(wanted, GROWTH * self->pause));
    lb_live live = {counted && seconds > self->seconds ? recent : NULL, seconds - self->seconds,
                    *pause};
    bool drawn = lb_page_of_run(self->page.out, report, &live, error);
    if (json_is_array(recent)) {
        json_decref(self->links);
        self->links = json_incref(json_object_get(report, "links"));
        self->seconds = seconds;
    }
    json_decref(recent);
    json_decref(report);
    return drawn;
}

/* It outlives any cluster, so that a page can stay open from one run to the next. */
static void renew(dashboard *self)
{
    lb_cluster cluster;
    lb_error error = {.text = "the cluster is starting"};
    double pause = SHORTEST_PAUSE;
    free(self->page.text);
    lb_draft_begin(&self->page);
    if (!lb_cluster_connect(&cluster, self->name, &(bool){false}, &error) ||
        !lb_cluster_describe(&cluster, &error) || !lb_cluster_ready_since(&cluster) ||
        !draw_cluster(self, &cluster, &pause, &error)) {
        lb_page_begin(self->page.out, "Waiting for a cluster", pause);
        lb_page_put(self->page.out, "p", "%s", error.text);
        lb_page_end(self->page.out);
    }
    fclose(self->page.out);
    lb_cluster_close(&cluster);
    self->renew_at = lb_now() + (lb_time)(pause * LB_SECOND);
}

/* Another name would be a web page's trick to read this one. */
static bool is_loopback(const char *host)
{
    return host &&
           fnmatch("@(localhost|127.0.0.1)?(:+([0-9]))", host, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static void serve(struct evhttp_request *request, void *context)
{
    dashboard *self = context;
    if (!is_loopback(evhttp_find_header(evhttp_request_get_input_headers(request), "Host"))) {
        evhttp_send_error(request, 403, "Use the name localhost or 127.0.0.1");
        return;
    }
    if (lb_now() >= self->renew_at)
        renew(self);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      "text/html; charset=utf-8");
    evhttp_add_header(evhttp_request_get_output_headers(request), "Cache-Control", "no-store");
    evbuffer_add(evhttp_request_get_output_buffer(request), self->page.text, self->page.size);
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static bool listen_on(struct evhttp *server, uint32_t port, lb_error *error)
{
    struct sockaddr_in address = {0};
    struct evhttp_bound_socket *bound =
        evhttp_bind_socket_with_handle(server, "127.0.0.1", (uint16_t)port);
    if (!bound)
        return lb_fail(error, "cannot listen on port %u: %s; give another --port, or 0 for any",
                       port, strerror(errno));
    getsockname(evhttp_bound_socket_get_fd(bound), (struct sockaddr *)&address,
                &(socklen_t){sizeof address});
    printf("http://127.0.0.1:%u/\n", ntohs(address.sin_port));
    return fflush(stdout) == 0 || lb_fail(error, "cannot write the output: %s", strerror(errno));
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
    if (self.name && !lb_state_check_name(self.name, error))
        return false;
    signal(SIGPIPE, SIG_IGN);
    struct event_base *loop = event_base_new();
    struct evhttp *server = evhttp_new(loop);
    evhttp_set_allowed_methods(server, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(server, 16384);
    evhttp_set_max_body_size(server, 0);
    evhttp_set_cb(server, "/", serve, &self);
    bool served = listen_on(server, port, error) &&
                  (event_base_dispatch(loop) == 0 || lb_fail(error, "the event loop failed"));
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
