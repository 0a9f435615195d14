#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

namespace servecast::live {

class Loop;

/// Sends what a callback of the loop wrote to its sockets, when that returns.
///
/// A pass of `serve` has a token for each of its streams at once, and a send is some microseconds
/// of the kernel's work. So a callback that writes to many sockets has other cores begin on them
/// while it runs. Those threads make the system call and nothing else.
class Outbox {
 public:
  struct Parcel {
    int descriptor = -1;
    std::string_view bytes{};
  };

  class Sender {
   public:
    /// The descriptor stays open and the bytes unchanged until `settle` or `on_taken`.
    virtual Parcel pack() = 0;
    /// The kernel took so many bytes of the parcel; none if it failed.
    virtual void on_taken(std::size_t count) = 0;

   protected:
    ~Sender() = default;
  };

  explicit Outbox(Loop& loop);
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;
  ~Outbox();

  void add(std::shared_ptr<Sender> sender);
  /// Returns once no other thread has a parcel.
  void settle();

 private:
  struct Entry {
    std::shared_ptr<Sender> sender;
    std::size_t taken = 0;
  };
  struct Bundle;
  struct Helpers;

  void hand_over();
  void send_all();

  Loop& loop_;
  std::vector<Entry> entries_;
  std::size_t handed_over_ = 0;  // the first entries, which are in bundles
  std::vector<std::shared_ptr<Bundle>> bundles_;
  std::vector<Entry> telling_;
  /// Started for the first bundle. They end before the senders go.
  std::unique_ptr<Helpers> helpers_;
};

}  // namespace servecast::live
