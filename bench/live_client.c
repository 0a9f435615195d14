// A closed-loop client that times every token of every stream: one thread and epoll.
//
//   live_client PORT CONNECTIONS WORKERS < requests
//
// The requests are whole HTTP messages, each ended by a zero byte, for 128 tokens 20 ms apart. The
// connections open over a second. Request i must go to worker i % WORKERS, which is idle until its
// first request and busy from then on; so its passes end every 20 ms from the sending of that
// request, and those are the times when tokens are due. With 0 workers each stream has its own.
//
// It prints each token's lateness in ms: as the kernel received it, and as this program read it.

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>

enum { kTokens = 128, kGapNs = 20000000, kRampNs = 1000000000, kMostRequests = 1 << 16 };

static struct Stream {
  char* request;
  int peer, tokens;
  long sent, received[kTokens], read[kTokens];
} streams[kMostRequests];
static int count, begun, ended, poll_set;

static long ns_of(struct timespec time) { return time.tv_sec * 1000000000 + time.tv_nsec; }

// The clock of the kernel's stamps.
static long now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return ns_of(time);
}

static void begin_stream(int peer, int operation) {
  struct Stream* stream = &streams[begun++];
  epoll_ctl(poll_set, operation, peer, &(struct epoll_event){EPOLLIN, {.ptr = stream}});
  stream->peer = peer;
  stream->sent = now_ns();
  if (send(peer, stream->request, strlen(stream->request), MSG_NOSIGNAL) < 0) err(1, "send");
}

static int open_connection(int port) {
  const struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
  const int peer = socket(AF_INET, SOCK_STREAM, 0), on = 1;
  setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(peer, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on);
  if (connect(peer, (const struct sockaddr*)&address, sizeof address) != 0) err(1, "connect");
  return peer;
}

// Tokens that are read together all get the stamp of the last, which can only overstate.
static void read_tokens(struct Stream* stream) {
  static char text[1 << 16];
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
  struct msghdr message = {.msg_iov = &(struct iovec){text, sizeof text - 1},
                           .msg_iovlen = 1,
                           .msg_control = control,
                           .msg_controllen = sizeof control};
  const long size = recvmsg(stream->peer, &message, 0), read = now_ns();
  if (size <= 0) errx(1, "the server closed a connection");
  text[size] = '\0';
  const struct cmsghdr* stamp = CMSG_FIRSTHDR(&message);
  for (const char* at = text; (at = strstr(at, "data: {")) != NULL; ++at, ++stream->tokens) {
    if (stream->tokens == kTokens) errx(1, "a stream has too many tokens");
    stream->received[stream->tokens] = stamp ? ns_of(*(struct timespec*)CMSG_DATA(stamp)) : read;
    stream->read[stream->tokens] = read;
  }
  if (stream->tokens == 0) errx(1, "a request failed: %s", text);
  if (strstr(text, "\n0\r\n\r\n") == NULL) return;
  if (stream->tokens != kTokens) errx(1, "a stream ended early: %s", text);
  ++ended;
  if (begun < count) begin_stream(stream->peer, EPOLL_CTL_MOD);
}

// A stream's pass is the last that none of its tokens came before. Its first token is due no later
// than the end of the first whole pass after its request, so a request that is read late counts.
static void print_lateness(const struct Stream* stream, long origin) {
  long earliest = stream->received[0];
  for (long k = 1; k < kTokens; ++k)
    if (stream->received[k] - k * kGapNs < earliest) earliest = stream->received[k] - k * kGapNs;
  if (earliest < stream->sent) errx(1, "tokens came faster than one in 20 ms");
  const long joined = (earliest - origin) / kGapNs, owed = (stream->sent - origin) / kGapNs + 2;
  for (long k = 0; k < kTokens; ++k) {
    const long due = origin + (k == 0 && owed < joined ? owed : joined + k) * kGapNs;
    printf("%.3f %.3f\n", (stream->received[k] - due) / 1e6, (stream->read[k] - due) / 1e6);
  }
}

int main(int argc, char** argv) {
  if (argc != 4) errx(2, "usage: live_client PORT CONNECTIONS WORKERS < requests");
  const int port = atoi(argv[1]), connections = atoi(argv[2]), workers = atoi(argv[3]);
  for (size_t room = 0;
       count < kMostRequests && getdelim(&streams[count].request, &room, 0, stdin) > 0; room = 0)
    ++count;
  poll_set = epoll_create1(0);
  const long start = now_ns();
  for (long opened = 0; ended < count;) {
    const int is_opening = opened < connections && begun < count;
    if (is_opening && now_ns() >= start + opened * kRampNs / connections) {
      begin_stream(open_connection(port), EPOLL_CTL_ADD);
      ++opened;
      continue;
    }
    struct epoll_event ready[256];
    const int found = epoll_wait(poll_set, ready, 256, is_opening ? 1 : 30000);
    if (found == 0 && !is_opening) errx(1, "no token within 30 s");
    for (int i = 0; i < found; ++i) read_tokens(ready[i].data.ptr);
  }
  for (int i = 0; i < count; ++i)
    print_lateness(&streams[i], streams[workers > 0 ? i % workers : i].sent);
}
