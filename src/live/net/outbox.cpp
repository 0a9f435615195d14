#include "live/net/outbox.h"

#include <sys/socket.h>
#include <sys/types.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "live/net/loop.h"
#include "study/runs/threads.h"

namespace servecast::live {
namespace {

/// Enough sends to be worth waking a thread for.
constexpr std::size_t kParcelsPerBundle = 32;
/// With the loop's own. More would wait for it to write.
constexpr int kMostSendingThreads = 4;

std::size_t send_parcel(const Outbox::Parcel& parcel) {
  if (parcel.bytes.empty()) return 0;
  return std::max<ssize_t>(0, ::send(parcel.descriptor, parcel.bytes.data(), parcel.bytes.size(),
                                     MSG_NOSIGNAL | MSG_DONTWAIT));
}

}  // namespace

// Parcels are claimed one by one, so a helper that loses its core holds up only one.
struct Outbox::Bundle {
  void send_unclaimed() {
    for (std::size_t index = next++; index < kParcelsPerBundle; index = next++)
      taken[index] = send_parcel(parcels[index]);
  }

  std::size_t first_entry = 0;
  std::array<Parcel, kParcelsPerBundle> parcels{};
  std::array<std::size_t, kParcelsPerBundle> taken{};
  std::atomic<std::size_t> next = 0;
  std::mutex helping;
};

struct Outbox::Helpers {
  Helpers() {
    const int count = std::min(study::available_threads(), kMostSendingThreads) - 1;
    try {
      // A pool that starts its own threads hangs if only some of them start.
      while (std::ssize(threads) < count) threads.emplace_back([this] { pool.attach(); });
    } catch (const std::system_error&) {
      return;  // at a container's limit on threads
    }
  }
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;
  ~Helpers() { pool.stop(); }

  boost::asio::thread_pool pool{0};
  std::vector<std::jthread> threads;
};

Outbox::Outbox(Loop& loop) : loop_(loop) {}

Outbox::~Outbox() = default;

void Outbox::add(std::shared_ptr<Sender> sender) {
  if (entries_.empty()) loop_.defer([this] { send_all(); });
  // The newest is left out, as more is about to be written to it.
  if (entries_.size() - handed_over_ == kParcelsPerBundle) hand_over();
  entries_.push_back({std::move(sender)});
}

void Outbox::hand_over() {
  const auto bundle = std::make_shared<Bundle>();
  bundle->first_entry = handed_over_;
  for (Parcel& parcel : bundle->parcels) parcel = entries_[handed_over_++].sender->pack();
  bundles_.push_back(bundle);
  if (!helpers_) helpers_ = std::make_unique<Helpers>();
  if (helpers_->threads.empty()) return;
  boost::asio::post(helpers_->pool, [bundle] {
    const std::scoped_lock lock(bundle->helping);
    bundle->send_unclaimed();
  });
}

void Outbox::settle() {
  for (const std::shared_ptr<Bundle>& bundle : bundles_) bundle->send_unclaimed();
  for (const std::shared_ptr<Bundle>& bundle : bundles_) {
    const std::scoped_lock lock(bundle->helping);
    for (std::size_t index = 0; index < kParcelsPerBundle; ++index)
      entries_[bundle->first_entry + index].taken = bundle->taken[index];
  }
  bundles_.clear();
}

void Outbox::send_all() {
  for (const std::shared_ptr<Bundle>& bundle : bundles_) bundle->send_unclaimed();
  for (std::size_t index = std::exchange(handed_over_, 0); index < entries_.size(); ++index)
    entries_[index].taken = send_parcel(entries_[index].sender->pack());
  settle();
  telling_.clear();
  telling_.swap(entries_);  // a sender may write again
  for (const Entry& entry : telling_) entry.sender->on_taken(entry.taken);
  telling_.clear();
}

}  // namespace servecast::live
