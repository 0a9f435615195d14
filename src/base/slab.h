#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace servecast {

/// Objects at stable addresses, reused once freed. A reused object is as it was left, so its
/// vectors keep their capacity.
template <typename T>
class Slab {
 public:
  T& take() {
    if (unused_.empty()) return make();
    T* object = unused_.back();
    unused_.pop_back();
    return *object;
  }
  void give_back(T& object) { unused_.push_back(&object); }

  std::size_t in_use() const { return made_ - unused_.size(); }
  /// Calls `visit` with each object in use. It costs a sort.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    std::vector<const T*> unused(unused_.begin(), unused_.end());
    std::ranges::sort(unused);
    for (const std::vector<T>& chunk : chunks_)
      for (const T& object : chunk)
        if (!std::ranges::binary_search(unused, &object)) visit(object);
  }

 private:
  T& make() {
    if (chunks_.empty() || chunks_.back().size() == chunks_.back().capacity())
      chunks_.emplace_back().reserve(std::clamp<std::size_t>(made_, 4, 1024));
    ++made_;
    return chunks_.back().emplace_back();
  }

  std::vector<T*> unused_;
  std::size_t made_ = 0;
  std::vector<std::vector<T>> chunks_;  // none grows past its capacity
};

}  // namespace servecast
