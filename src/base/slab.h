#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

namespace servecast {

/// Objects at stable addresses, reused once freed. A reused object is as it was left, so its
/// vectors keep their capacity.
template <typename T>
class Slab {
 public:
  T& take() {
    if (unused_.empty()) return objects_.emplace_back();
    T* object = unused_.back();
    unused_.pop_back();
    return *object;
  }
  void give_back(T& object) { unused_.push_back(&object); }

  std::size_t in_use() const { return objects_.size() - unused_.size(); }
  /// Calls `visit` with each object in use. It costs a sort.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    std::vector<const T*> unused(unused_.begin(), unused_.end());
    std::ranges::sort(unused);
    for (const T& object : objects_)
      if (!std::ranges::binary_search(unused, &object)) visit(object);
  }

 private:
  std::deque<T> objects_;
  std::vector<T*> unused_;
};

}  // namespace servecast
