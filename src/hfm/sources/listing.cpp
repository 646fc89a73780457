#include "hfm/sources/listing.h"

#include <algorithm>
#include <array>
#include <utility>

namespace hfm {
namespace {

constexpr std::array kEntryTexts{&Entry::name, &Entry::label, &Entry::group, &Entry::problem};

template <class SomeEntry, class Visit>
void for_each_entry_number(SomeEntry& entry, Visit visit) {
  visit(entry.place.offset);
  visit(entry.place.size);
  visit(entry.place.packed_size);
  visit(entry.place.checksum);
  visit(entry.place.method);
  visit(entry.page);
  visit(entry.page_offset);
}

void append_varint(std::string& bytes, uint64_t number) {
  for (; number >= 0x80; number >>= 7) bytes += char(number | 0x80);
  bytes += char(number);
}

uint64_t take_varint(const char*& next) {
  uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = uint8_t(*next++);
    number |= uint64_t(byte & 0x7f) << shift;
    if (byte < 0x80) return number;
  }
}

/// Turns an entry into the one that follows it. A first number has a bit for each field that is stored.
void take_entry(const char*& next, Entry& entry) {
  uint64_t stored = take_varint(next);
  const auto is_stored = [&stored] { return (std::exchange(stored, stored >> 1) & 1) != 0; };
  for (const auto text : kEntryTexts) {
    if (!is_stored()) continue;
    (entry.*text).resize(take_varint(next));
    const uint64_t added = take_varint(next);
    (entry.*text).append(std::exchange(next, next + added), added);
  }
  for_each_entry_number(entry,
                        [&]<class Number>(Number& number) { number = is_stored() ? Number(take_varint(next)) : 0; });
}

}  // namespace

void Listing::add(const Entry& entry) {
  if (size_++ % kRun == 0) {
    restarts_.push_back(bytes_.size());
    last_ = {};
  }
  std::string fields;
  uint64_t stored = 0;
  int field = 0;
  const auto store_if = [&](bool needed) {
    stored |= uint64_t{needed} << field++;
    return needed;
  };
  for (const auto text : kEntryTexts) {
    const std::string& now = entry.*text;
    if (!store_if(now != last_.*text)) continue;
    const auto shared = size_t(std::ranges::mismatch(now, last_.*text).in1 - now.begin());
    append_varint(fields, shared);
    append_varint(fields, now.size() - shared);
    fields.append(now, shared);
    last_.*text = now;
  }
  for_each_entry_number(entry, [&](uint64_t number) {
    if (store_if(number != 0)) append_varint(fields, number);
  });
  append_varint(bytes_, stored);
  bytes_ += fields;
}

Entry Listing::operator[](size_t index) const {
  Entry entry;
  const char* next = &bytes_[restarts_.at(index / kRun)];
  for (size_t i = 0; i <= index % kRun; ++i) take_entry(next, entry);
  return entry;
}

void Listing::for_each(const std::function<void(Entry&)>& visit) const {
  Entry entry;
  Entry copy;
  const char* next = bytes_.data();
  for (size_t index = 0; index < size_; ++index) {
    if (index % kRun == 0) entry = {};
    take_entry(next, entry);
    visit(copy = entry);
  }
}

}  // namespace hfm
