/* The application's side and the courier thread share nothing but two mailboxes. */
#pragma once

#include <pthread.h>

#include "transport/relay/relay.h"
#include "transport/wire/endpoint_address.h"

typedef enum {
    /* To the courier: */
    LB_MAIL_CONNECT,      /* card: make a direct connection */
    LB_MAIL_ORIGINATE, /* parcel */
    LB_MAIL_CONSUMED,  /* receipt: its rank and consumed */
    LB_MAIL_DEMAND,    /* bytes of large messages, as a uint64_t for each rank */
    LB_MAIL_STOP,
    /* From the courier: */
    LB_MAIL_CONNECTED, /* connection */
    LB_MAIL_ARRIVED,   /* parcel */
    LB_MAIL_ACKNOWLEDGED,   /* receipt */
    LB_MAIL_ROUTES,    /* routes */
    LB_MAIL_LOST,      /* trouble: the peer cannot be reached */
    LB_MAIL_BROKEN,    /* trouble: the text says all */
} lb_mail_kind;

typedef enum {
    LB_ROUTE_NONE,
    LB_ROUTE_RELAYED,
    LB_ROUTE_ONE_CIRCUIT
} lb_route_kind;

typedef struct lb_mail {
    STAILQ_ENTRY(lb_mail) next;
    lb_mail_kind kind;
    bool quiet;       /* it may wait for the next mail */
    void *attachment; /* freed with the mail, unless the reader takes it and leaves NULL */
    union {
        lb_relay_ack ack;
        struct {
            lb_name peer;
            int fd; /* closed with the mail, unless the reader takes it and leaves -1 */
            bool initiated;
        } connection;
        struct {
            uint64_t threshold;
            lb_time report_every;
        } routes;     /* the attachment has an lb_route_kind for each rank */
        lb_name peer; /* trouble; the attachment is its text */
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
