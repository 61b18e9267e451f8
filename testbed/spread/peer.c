#include "testbed/spread/peer.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <nettle/base16.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"

#define SILENCE_MS 6000 /* after which a machine counts as lost */
#define CONNECT_SECONDS 20
#define MAX_UNPROVEN 512 /* connections; one more pushes the oldest out */

typedef struct {
    uint8_t bytes[SHA256_DIGEST_SIZE];
} token;

/* The caller sends its nonce, the callee its own with its proof, and the caller its proof. */
typedef struct {
    token caller, callee;
} nonces;

typedef struct {
    int socket; /* -1 for none */
    nonces both;
    token proof;
    size_t received; /* of the caller's nonce and then its proof */
} handshake;

struct lb_gate {
    lb_secret secret;
    int listener, ready; /* The second is an epoll set, whose tag for the first is NULL. */
    size_t accepted;
    handshake unproven[MAX_UNPROVEN];
};

static bool draw(token *fresh)
{
    return getrandom(fresh, sizeof *fresh, 0) == sizeof *fresh;
}

bool lb_secret_make(lb_secret *secret, lb_error *error)
{
    token bits;
    *secret = (lb_secret){0};
    if (!draw(&bits))
        return lb_fail(error, "cannot make the run's secret: %s", strerror(errno));
    base16_encode_update(secret->text, sizeof bits, bits.bytes);
    return true;
}

static token proof_of(const char *role, const lb_secret *secret, const nonces *both)
{
    struct hmac_sha256_ctx state;
    token proof;
    hmac_sha256_set_key(&state, strlen(secret->text), (const uint8_t *)secret->text);
    hmac_sha256_update(&state, strlen(role), (const uint8_t *)role);
    hmac_sha256_update(&state, sizeof *both, (const uint8_t *)both);
    hmac_sha256_digest(&state, sizeof proof, proof.bytes);
    return proof;
}

static bool proves(token given, const char *role, const lb_secret *secret, const nonces *both)
{
    token due = proof_of(role, secret, both);
    return memeql_sec(&given, &due, sizeof due);
}

static bool send_tokens(int socket, const token *tokens, size_t count)
{
    size_t size = count * sizeof *tokens;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return send(socket, tokens, size, MSG_NOSIGNAL) == (ssize_t)size;
}

typedef enum {
    UNPROVEN,
    PROVEN,
    REFUSED
} standing;

/* Reads once from a readable socket. */
static standing continue_handshake(handshake *self, const lb_secret *secret)
{
    token *awaited = self->received < sizeof(token) ? &self->both.caller : &self->proof;
    size_t has = self->received % sizeof(token);
    ssize_t size = recv(self->socket, awaited->bytes + has, sizeof(token) - has, 0);
    if (size <= 0)
        return REFUSED;
    self->received += (size_t)size;
    if (self->received == 2 * sizeof(token))
        return proves(self->proof, "caller", secret, &self->both) ? PROVEN : REFUSED;
    if (self->received != sizeof(token))
        return UNPROVEN;
    if (!draw(&self->both.callee))
        return REFUSED;
    token reply[] = {self->both.callee, proof_of("callee", secret, &self->both)};
    return send_tokens(self->socket, reply, 2) ? UNPROVEN : REFUSED;
}

bool lb_peer_admit(int socket, const lb_secret *secret)
{
    handshake self = {.socket = socket};
    standing result = UNPROVEN;
    while (result == UNPROVEN)
        result = continue_handshake(&self, secret);
    return result == PROVEN;
}

static bool introduce(int socket, const lb_secret *secret, int interrupt, lb_error *error)
{
    nonces both;
    token reply[2];
    struct pollfd watched[] = {{socket, POLLIN, 0}, {interrupt, POLLIN, 0}};
    if (!draw(&both.caller) || !send_tokens(socket, &both.caller, 1) ||
        poll(watched, LB_COUNT(watched), -1) < 0)
        return lb_fail(error, "%s", strerror(errno));
    if (watched[1].revents)
        return lb_fail(error, "it was interrupted");
    if (recv(socket, reply, sizeof reply, MSG_WAITALL) != sizeof reply)
        return lb_fail(error, "the connection has ended");
    both.callee = reply[0];
    if (!proves(reply[1], "callee", secret, &both))
        return lb_fail(error, "what listens there does not know the run's secret");
    token proof = proof_of("caller", secret, &both);
    return send_tokens(socket, &proof, 1) || lb_fail(error, "%s", strerror(errno));
}

static void watch(int socket)
{
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){SILENCE_MS}, sizeof(int));
}

static int dial(const struct addrinfo *address, bool is_watched)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {.tv_sec = CONNECT_SECONDS};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (is_watched)
        watch(fd);
    if (connect(fd, address->ai_addr, address->ai_addrlen) < 0) {
        int cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
        lb_close(&fd);
        errno = cause;
        return -1;
    }
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){0}, sizeof patience);
    return fd;
}

int lb_peer_connect(const char *host, uint16_t port, const lb_secret *secret, bool is_watched,
                    int interrupt, lb_error *error)
{
    struct addrinfo *found = NULL;
    const struct addrinfo wanted = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    int failure = getaddrinfo(host, lb_sprintf("%u", port).text, &wanted, &found);
    int fd = failure ? -1 : dial(found, is_watched);
    if (fd < 0)
        lb_fail(error, "%s", failure ? gai_strerror(failure) : strerror(errno));
    else if (!introduce(fd, secret, interrupt, error))
        lb_close(&fd);
    if (found)
        freeaddrinfo(found);
    if (fd < 0)
        lb_fail(error, "cannot reach port %u of %s: %s", port, host, error->text);
    return fd;
}

int lb_peer_listen(lb_port_range range, uint16_t *port, lb_error *error)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool is_bound = false;
    for (uint32_t each = range.first; each <= range.last && !is_bound; each++) {
        address.sin_port = htons((uint16_t)each);
        is_bound = bind(fd, (struct sockaddr *)&address, sizeof address) == 0;
    }
    if (!is_bound || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0) {
        lb_fail(error, "cannot listen for the other machines: %s", strerror(errno));
        lb_close(&fd);
    }
    *port = ntohs(address.sin_port);
    return fd;
}

lb_gate *lb_gate_open(const lb_secret *secret, lb_port_range range, uint16_t *port, lb_error *error)
{
    int listener = lb_peer_listen(range, port, error);
    if (listener < 0)
        return NULL;
    lb_gate *gate = lb_malloc(sizeof *gate);
    *gate = (lb_gate){.secret = *secret, .listener = listener};
    gate->ready = epoll_create1(EPOLL_CLOEXEC);
    for (size_t i = 0; i < MAX_UNPROVEN; i++)
        gate->unproven[i].socket = -1;
    epoll_ctl(gate->ready, EPOLL_CTL_ADD, listener, &(struct epoll_event){.events = EPOLLIN});
    return gate;
}

/* A child may share the socket, so closing alone would leave it in the set. */
static int release(const lb_gate *gate, handshake *one)
{
    int socket = one->socket;
    epoll_ctl(gate->ready, EPOLL_CTL_DEL, socket, NULL);
    *one = (handshake){.socket = -1};
    return socket;
}

static void drop(const lb_gate *gate, handshake *one)
{
    lb_close(&(int){release(gate, one)});
}

void lb_gate_close(lb_gate *gate)
{
    if (!gate)
        return;
    for (size_t i = 0; i < MAX_UNPROVEN; i++)
        drop(gate, &gate->unproven[i]);
    shutdown(gate->listener, SHUT_RDWR); /* also for a child that shares it */
    lb_close(&gate->listener);
    lb_close(&gate->ready);
    free(gate);
}

int lb_gate_fd(const lb_gate *gate)
{
    return gate->ready;
}

/* The oldest goes first, so that its descriptor is free for the new one. */
static void accept_one(lb_gate *gate)
{
    handshake *one = &gate->unproven[gate->accepted++ % MAX_UNPROVEN];
    drop(gate, one);
    one->socket = accept4(gate->listener, NULL, NULL, SOCK_CLOEXEC);
    epoll_ctl(gate->ready, EPOLL_CTL_ADD, one->socket,
              &(struct epoll_event){.events = EPOLLIN, .data.ptr = one});
}

int lb_gate_take(lb_gate *gate)
{
    struct epoll_event event;
    if (epoll_wait(gate->ready, &event, 1, 0) != 1)
        return -1;
    handshake *one = event.data.ptr;
    standing result = one ? continue_handshake(one, &gate->secret) : UNPROVEN;
    if (!one)
        accept_one(gate);
    if (result == REFUSED)
        drop(gate, one);
    if (result != PROVEN)
        return -1;
    watch(one->socket);
    return release(gate, one);
}
