#include "common/membership.h"

#include <sys/socket.h>

#include "common/units.h"

uid_t lb_peer_user(int socket)
{
    struct ucred peer = {.uid = LB_NO_USER};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.uid;
}

bool lb_is_member(uid_t user, uid_t class_owner)
{
    return class_owner != LB_NO_USER && user != 0 && user != class_owner;
}

bool lb_parse_class_owner(const char *text, uid_t *class_owner, lb_error *error)
{
    *class_owner = LB_NO_USER;
    return !text || lb_parse_count(text, 0, LB_NO_USER - 1, class_owner, error) ||
           lb_bad_input(error, "--class-owner: %s", error->text);
}

bool lb_refuse_member(const char *action, lb_error *error)
{
    return lb_fail(error,
                   "this cluster is a class's, and only its owner may %s; members submit jobs, or "
                   "start a cluster of their own",
                   action);
}
