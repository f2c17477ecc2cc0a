// The FFT plans that a device has used last. A plan leaves the cache while it is in use, so no two jobs share one.
#pragma once

#include "spectra.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>

namespace kernels {

using PlanKey = std::array<int64_t, 8>;

// `variant` is whatever else the library's plans depend on.
inline PlanKey plan_key(const fft_task &task, int64_t variant) {
    PlanKey key = {task.kind, task.dtype, task.axes, task.batch, variant};
    std::copy_n(task.n, task.axes, key.begin() + 5);
    return key;
}

// At most what a plan's own tables take. A length with a large prime factor becomes a convolution, several times as
// long.
inline size_t table_bytes(const int64_t *lengths, int axes) {
    constexpr int64_t LARGEST_RADIX = 13;
    size_t bytes = 0;
    for (int c = 0; c < axes; c++) {
        int64_t rest = lengths[c];
        for (int64_t factor = 2; factor <= LARGEST_RADIX; factor++)
            while (rest % factor == 0)
                rest /= factor;
        bytes += (rest == 1 ? 16 : 160) * static_cast<size_t>(lengths[c]);
    }
    return bytes;
}

// Plan has a `destroy()`. Safe from several threads.
template <class Plan> class PlanCache {
public:
    static constexpr size_t MOST_PLANS = 32, MOST_BYTES = size_t{1} << 30;

    std::optional<Plan> take(const PlanKey &key) {
        const std::scoped_lock lock(mutex);
        for (size_t i = count; i-- > 0;)
            if (entries[i].key == key)
                return remove(i);
        return std::nullopt;
    }

    void keep(const PlanKey &key, Plan plan, size_t plan_bytes) {
        if (plan_bytes > MOST_BYTES) {
            plan.destroy();
            return;
        }
        while (std::optional<Plan> oldest = add_or_evict({key, plan, plan_bytes}))
            oldest->destroy(); // outside the lock, as it may wait for the device
    }

    void clear() {
        while (std::optional<Plan> oldest = evict())
            oldest->destroy();
    }

private:
    struct Entry {
        PlanKey key;
        Plan plan;
        size_t bytes;
    };

    std::mutex mutex;
    std::array<Entry, MOST_PLANS> entries{}; // oldest first
    size_t count = 0, bytes = 0;

    Plan remove(size_t position) {
        const Entry entry = entries[position];
        std::copy(entries.begin() + position + 1, entries.begin() + count, entries.begin() + position);
        count--;
        bytes -= entry.bytes;
        return entry.plan;
    }

    std::optional<Plan> evict() {
        const std::scoped_lock lock(mutex);
        return count > 0 ? std::optional<Plan>(remove(0)) : std::nullopt;
    }

    std::optional<Plan> add_or_evict(const Entry &entry) {
        const std::scoped_lock lock(mutex);
        if (count == MOST_PLANS || bytes + entry.bytes > MOST_BYTES)
            return remove(0);
        entries[count++] = entry;
        bytes += entry.bytes;
        return std::nullopt;
    }
};

} // namespace kernels
