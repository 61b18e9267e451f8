#include "testbed/spread/message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "common/memory.h"
#include "common/text.h"

typedef struct {
    uint32_t kind, size;
} header;

static bool send_all(int socket, const char *bytes, size_t size, int flags)
{
    for (ssize_t sent = 0; size > 0; bytes += sent, size -= (size_t)sent)
        if ((sent = send(socket, bytes, size, flags | MSG_NOSIGNAL)) < 0)
            return false;
    return true;
}

bool lb_peer_send(int socket, lb_peer_kind kind, const void *bytes, size_t size)
{
    header first = {kind, (uint32_t)size};
    return send_all(socket, (const char *)&first, sizeof first, size ? MSG_MORE : 0) &&
           send_all(socket, bytes, size, 0);
}

bool lb_peer_send_number(int socket, lb_peer_kind kind, int number)
{
    lb_text text = lb_sprintf("%d", number);
    return lb_peer_send(socket, kind, text.text, strlen(text.text));
}

bool lb_peer_send_json(int socket, lb_peer_kind kind, json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    bool sent = text && lb_peer_send(socket, kind, text, strlen(text));
    free(text);
    return sent;
}

static bool receive_all(int socket, char *bytes, size_t size, lb_error *error)
{
    for (ssize_t got = 0; size > 0; bytes += got, size -= (size_t)got)
        if ((got = recv(socket, bytes, size, 0)) <= 0)
            return lb_fail(error, "%s", got ? strerror(errno) : "the connection has ended");
    return true;
}

bool lb_peer_receive(int socket, lb_peer_message *message, lb_error *error)
{
    header first;
    *message = (lb_peer_message){0};
    if (!receive_all(socket, (char *)&first, sizeof first, error))
        return false;
    if (first.size > LB_PEER_MAX_MESSAGE)
        return lb_fail(error, "a message has more than %u bytes", LB_PEER_MAX_MESSAGE);
    char *bytes = lb_calloc(first.size + 1, 1);
    if (receive_all(socket, bytes, first.size, error) &&
        (first.kind != LB_PEER_FAILURE || lb_fail(error, "%s", bytes))) {
        *message = (lb_peer_message){first.kind, first.size, bytes};
        return true;
    }
    free(bytes);
    return false;
}

int lb_peer_number(const lb_peer_message *message)
{
    return (int)strtol(message->bytes, NULL, 10);
}

bool lb_peer_decode(const lb_peer_message *message, const lb_record_type *type, void *record,
                    lb_error *error)
{
    json_t *json = json_loadb(message->bytes, message->size, 0, NULL);
    bool decoded = lb_record_decode(type, json, record, error);
    json_decref(json);
    return decoded ||
           lb_fail(error, "another machine has another version of lambdabed (%s); install the same",
                   error->text);
}
