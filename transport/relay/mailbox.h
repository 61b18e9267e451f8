/* A queue of mail between threads, with a descriptor that the reader can poll. The application's
 * threads and the relay thread exchange all their work through two of these: commands go to the
 * relay thread, and events come from it. */
#pragma once

#include <pthread.h>

#include "transport/relay/relay.h"
#include "transport/wire/endpoint_address.h"

typedef enum {
    /* Commands: */
    LB_MAIL_CONNECT,   /* make a direct connection to the attached endpoint address */
    LB_MAIL_ORIGINATE, /* send the attached frame buffer along its route */
    LB_MAIL_CONSUMED,  /* tell `ack.rank` of `ack.consumed` */
    LB_MAIL_DEMAND,    /* report the attached bytes, as lb_routes_demand takes them */
    LB_MAIL_LEASE,     /* send the controller the attached lb_lease_request */
    LB_MAIL_STOP,
    /* Events: */
    LB_MAIL_CONNECTED,    /* `connection` is a new direct one */
    LB_MAIL_ARRIVED,      /* the attached frame buffer is for this rank */
    LB_MAIL_ACKNOWLEDGED, /* `ack` has come */
    LB_MAIL_ROUTES,       /* there is a new table, `routes` */
    LB_MAIL_LEASES,       /* its lb_lease_status is attached; with none, the controller is lost */
    LB_MAIL_LOST,         /* `peer` cannot be reached, for the attached reason */
    LB_MAIL_BROKEN,       /* the job cannot go on, for the attached reason */
} lb_mail_kind;

typedef enum {
    LB_ROUTE_NONE,
    LB_ROUTE_RELAYED,
    LB_ROUTE_ONE_CIRCUIT
} lb_route_kind;

/* What the application's side needs to know of the table, for one destination. */
typedef struct {
    lb_route_kind kind; /* of large messages */
    bool has_circuit;   /* to it, which small ones may take */
    bool is_leased;     /* That circuit may go at any moment but during a collective's step. */
    float wire_time;    /* nanoseconds a byte on its slowest link, as the topology states it */
    bool is_near;       /* on the same leaf; known only under a live planner */
    /* Under a schedule, `wire_time` is that of all the host's slices, and these are set too. */
    float own_wire_time; /* in the slices that this peer can have */
    uint32_t window;
} lb_peer_route;

typedef struct lb_mail {
    STAILQ_ENTRY(lb_mail) next;
    lb_mail_kind kind;
    bool quiet;       /* it wakes nobody, and is read with the next mail */
    void *attachment; /* freed with the mail, unless the reader takes it and leaves NULL */
    union {
        lb_relay_ack ack;
        struct {
            lb_name peer;
            int fd; /* closed with the mail, unless the reader takes it and leaves -1 */
            bool initiated;
        } connection;
        struct {
            uint64_t threshold, direct_threshold;
            lb_time report_every;
            bool has_relays;
        } routes; /* the attachment has an lb_peer_route for each rank */
        lb_name peer;
    };
} lb_mail;

typedef STAILQ_HEAD(lb_mails, lb_mail) lb_mails;

typedef struct {
    pthread_mutex_t lock;
    lb_mails mails;
    bool woken;
    int fd; /* readable while there is mail that is not quiet */
} lb_mailbox;

bool lb_mailbox_open(lb_mailbox *mailbox, lb_error *error);
void lb_mailbox_close(lb_mailbox *mailbox);

/* Any thread may post. */
void lb_mailbox_post(lb_mailbox *mailbox, lb_mail mail);

/* Wakes the reader with no mail. */
void lb_mailbox_wake(lb_mailbox *mailbox);

/* Hands each waiting mail to the reader, in order, and then frees it. */
void lb_mailbox_read(lb_mailbox *mailbox, void (*reader)(void *context, lb_mail *mail),
                     void *context);
