#include "transport/relay/mailbox.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/abi/leases.h"
#include "common/memory.h"
#include "transport/tcp/sockets.h"

bool lb_mailbox_open(lb_mailbox *mailbox, lb_error *error)
{
    pthread_mutex_init(&mailbox->lock, NULL);
    STAILQ_INIT(&mailbox->mails);
    mailbox->woken = false;
    mailbox->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return mailbox->fd >= 0 ||
           lb_fail(error, "cannot make an event descriptor: %s", lb_socket_strerror(errno));
}

void lb_mailbox_close(lb_mailbox *mailbox)
{
    lb_mailbox_read(mailbox, NULL, NULL);
    if (mailbox->fd >= 0)
        close(mailbox->fd);
    pthread_mutex_destroy(&mailbox->lock);
}

void lb_mailbox_post(lb_mailbox *mailbox, lb_mail mail)
{
    lb_mail *copy = lb_malloc(sizeof *copy);
    *copy = mail;
    pthread_mutex_lock(&mailbox->lock);
    bool wakes = !mail.quiet && !mailbox->woken;
    mailbox->woken |= wakes;
    STAILQ_INSERT_TAIL(&mailbox->mails, copy, next);
    pthread_mutex_unlock(&mailbox->lock);
    if (wakes)
        lb_mailbox_wake(mailbox);
}

void lb_mailbox_wake(lb_mailbox *mailbox)
{
    eventfd_write(mailbox->fd, 1);
}

void lb_mailbox_read(lb_mailbox *mailbox, void (*reader)(void *context, lb_mail *mail),
                     void *context)
{
    eventfd_read(mailbox->fd, &(eventfd_t){0});
    pthread_mutex_lock(&mailbox->lock);
    lb_mail *mail = STAILQ_FIRST(&mailbox->mails);
    STAILQ_INIT(&mailbox->mails);
    mailbox->woken = false;
    pthread_mutex_unlock(&mailbox->lock);
    for (lb_mail *next = NULL; mail; mail = next) {
        next = STAILQ_NEXT(mail, next);
        if (reader)
            reader(context, mail);
        if (mail->kind == LB_MAIL_CONNECTED && mail->connection.fd >= 0)
            close(mail->connection.fd);
        if (mail->kind == LB_MAIL_LEASES && mail->attachment)
            lb_lease_status_clear(mail->attachment);
        free(mail->attachment);
        free(mail);
    }
}
