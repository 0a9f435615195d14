// The least that streaming can cost: one thread, epoll, and one write of 160 bytes for each token.
// It answers any request with 128 of them, 20 ms apart. It prints its URL and runs until killed.

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum { kTokens = 128, kGapMs = 20, kMostStreams = 1 << 16 };

#define TWENTY "twenty bytes of text"
#define HEAD "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
#define EVENT "a0\r\ndata: {" TWENTY TWENTY TWENTY TWENTY TWENTY TWENTY TWENTY "ten bytes.}\n\n\r\n"
#define TAIL "e\r\ndata: [DONE]\n\n\r\n0\r\n\r\n"

// A ring, with the next that is due first.
static struct Stream {
  long due_ms;
  int peer, left;
} streams[kMostStreams];
static unsigned short first, end;

static long now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static void emit(struct Stream stream) {
  const char* text = stream.left == kTokens ? HEAD EVENT : stream.left == 1 ? EVENT TAIL : EVENT;
  if (send(stream.peer, text, strlen(text), MSG_NOSIGNAL) > 0 && stream.left > 1)
    streams[end++] = (struct Stream){stream.due_ms + kGapMs, stream.peer, stream.left - 1};
}

int main(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0), poll = epoll_create1(0), on = 1;
  setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);  // inherited
  if (bind(listener, (struct sockaddr*)&address, size) != 0 || listen(listener, 4096) != 0) return 1;
  getsockname(listener, (struct sockaddr*)&address, &size);
  printf("http://127.0.0.1:%d\n", ntohs(address.sin_port));
  fflush(stdout);
  epoll_ctl(poll, EPOLL_CTL_ADD, listener, &(struct epoll_event){EPOLLIN, {.fd = listener}});
  for (;;) {
    struct epoll_event ready[256];
    const long wait_ms = streams[first].due_ms - now_ms();
    const int count = epoll_wait(poll, ready, 256, first == end ? -1 : wait_ms > 0 ? wait_ms : 0);
    for (int i = 0; i < count; ++i) {
      char request[1 << 16];  // a short one comes in one piece
      const int peer = ready[i].data.fd;
      if (peer == listener) {
        const int added = accept(listener, NULL, NULL);
        epoll_ctl(poll, EPOLL_CTL_ADD, added, &(struct epoll_event){EPOLLIN, {.fd = added}});
      } else if (read(peer, request, sizeof request) > 0) {
        emit((struct Stream){now_ms() + 1, peer, kTokens});  // rounded up, so that none is early
      } else {
        close(peer);
      }
    }
    for (const long now = now_ms(); first != end && streams[first].due_ms <= now;)
      emit(streams[first++]);
  }
}
