#include "common/ipc/channel.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/memory.h"

enum {
    READ_SIZE = 16384
};

struct lb_channel {
    int fd;
    char *name;
    char *input;
    size_t used;
};

lb_channel *lb_channel_connect(const char *path, lb_error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        lb_fail(error, "%s: a socket's path has at most %zu bytes", path,
                sizeof address.sun_path - 1);
        return NULL;
    }
    memcpy(address.sun_path, path, strlen(path));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0) {
        lb_fail(error, "cannot connect to %s: %s", path, strerror(errno));
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    return lb_channel_adopt(fd, path);
}

lb_channel *lb_channel_adopt(int fd, const char *name)
{
    lb_channel *channel = lb_malloc(sizeof *channel);
    *channel = (lb_channel){.fd = fd, .name = lb_strdup(name), .input = lb_malloc(READ_SIZE)};
    return channel;
}

void lb_channel_close(lb_channel *channel)
{
    if (!channel)
        return;
    close(channel->fd);
    free(channel->name);
    free(channel->input);
    free(channel);
}

int lb_channel_fd(const lb_channel *channel)
{
    return channel->fd;
}

static bool send_all(lb_channel *channel, const char *text, size_t size, lb_error *error)
{
    while (size > 0) {
        ssize_t sent = send(channel->fd, text, size, MSG_NOSIGNAL);
        if (sent >= 0) {
            text += sent;
            size -= (size_t)sent;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = channel->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return lb_fail(error, "cannot write to %s: %s", channel->name, strerror(errno));
        }
    }
    return true;
}

bool lb_channel_send(lb_channel *channel, const json_t *message, lb_error *error)
{
    char *text = json_dumps(message, JSON_COMPACT);
    if (!text)
        return lb_fail(error, "cannot encode a message for %s", channel->name);
    size_t size = strlen(text);
    text[size] = '\n';
    bool sent = send_all(channel, text, size + 1, error);
    free(text);
    return sent;
}

static bool take_line(lb_channel *channel, const char *end, json_t **message, lb_error *error)
{
    size_t size = (size_t)(end - channel->input) + 1;
    json_t *parsed = json_loadb(channel->input, size, 0, NULL);
    channel->used -= size;
    memmove(channel->input, end + 1, channel->used);
    if (!json_is_object(parsed)) {
        json_decref(parsed);
        return lb_fail(error, "%s sent a line that is not a JSON object", channel->name);
    }
    *message = parsed;
    return true;
}

static bool read_more(lb_channel *channel, lb_error *error)
{
    if (channel->used > LB_CHANNEL_MAX_LINE)
        return lb_fail(error, "%s sent a line of more than %d bytes", channel->name,
                       LB_CHANNEL_MAX_LINE);
    channel->input = lb_realloc(channel->input, channel->used + READ_SIZE, 1);
    ssize_t size = recv(channel->fd, channel->input + channel->used, READ_SIZE, MSG_DONTWAIT);
    if (size == 0)
        return lb_fail(error, "%s closed the connection", channel->name);
    if (size < 0 && errno != EINTR && errno != EAGAIN)
        return lb_fail(error, "cannot read from %s: %s", channel->name, strerror(errno));
    if (size > 0)
        channel->used += (size_t)size;
    return true;
}

bool lb_channel_receive(lb_channel *channel, lb_time deadline, json_t **message, lb_error *error)
{
    *message = NULL;
    for (size_t searched = 0;;) {
        const char *end = memchr(channel->input + searched, '\n', channel->used - searched);
        if (end)
            return take_line(channel, end, message, error);
        searched = channel->used;
        struct pollfd readable = {.fd = channel->fd, .events = POLLIN};
        int ready = poll(&readable, 1, lb_poll_timeout(lb_now(), deadline));
        if (ready == 0)
            return true;
        if (ready > 0 && !read_more(channel, error))
            return false;
    }
}

json_t *lb_channel_call(lb_channel *channel, json_t *request, lb_time deadline, lb_error *error)
{
    json_t *reply = NULL;
    bool answered = lb_channel_send(channel, request, error) &&
                    lb_channel_receive(channel, deadline, &reply, error);
    json_decref(request);
    if (answered && !reply)
        lb_fail(error, "%s did not answer in time", channel->name);
    if (reply && !lb_reply_ok(reply, error)) {
        json_decref(reply);
        return NULL;
    }
    return reply;
}

json_t *lb_reply_from_error(const lb_error *error)
{
    json_t *text = json_string(error->text);
    if (!text) { /* It quotes bytes that are not UTF-8, which JSON cannot carry. */
        lb_error plain = *error;
        for (char *at = plain.text; *at; at++)
            if ((unsigned char)*at > 127)
                *at = '?';
        text = json_string(plain.text);
    }
    return json_pack("{sb so sb}", "ok", false, "error", text, "bad_input", error->bad_input);
}

bool lb_reply_ok(const json_t *reply, lb_error *error)
{
    if (json_is_true(json_object_get(reply, "ok")))
        return true;
    const char *text = json_string_value(json_object_get(reply, "error"));
    lb_error_set(error, json_is_true(json_object_get(reply, "bad_input")), "%s",
                 text ? text : "the request failed, and the reply gives no reason");
    return false;
}
