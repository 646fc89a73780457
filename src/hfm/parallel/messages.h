#pragma once

// Objects between ranks, through Boost.Serialization. Its archives depend on its version, so they go in no lasting
// file.

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/library_version_type.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/utility.hpp>
#include <boost/serialization/vector.hpp>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "hfm/parallel/group.h"

namespace hfm {

template <class T>
std::string to_message(const T& value) {
  std::ostringstream stream;
  boost::archive::binary_oarchive(stream, boost::archive::no_header) << value;
  return std::move(stream).str();
}

template <class T>
T from_message(std::string bytes) {
  std::istringstream stream(std::move(bytes));
  T value{};
  boost::archive::binary_iarchive(stream, boost::archive::no_header) >> value;
  return value;
}

/// Gives every rank the value that rank `from` holds.
template <class T>
void broadcast(const Group& group, T& value, int from = 0) {
  if (group.size() == 1) return;
  std::string bytes = group.rank() == from ? to_message(value) : "";
  group.broadcast(bytes, from);
  if (group.rank() != from) value = from_message<T>(std::move(bytes));
}

/// Each rank's value, on rank 0; nothing on the others.
template <class T>
std::vector<T> gather(const Group& group, T value) {
  std::vector<T> all;
  if (group.is_root()) {
    all.push_back(std::move(value));
    for (int from = 1; from < group.size(); ++from) all.push_back(from_message<T>(group.receive(from)));
  } else {
    group.send(0, to_message(value));
  }
  return all;
}

/// Each rank's value, on every rank.
template <class T>
std::vector<T> all_gather(const Group& group, T value) {
  std::vector<T> all(size_t(group.size()));
  all[size_t(group.rank())] = std::move(value);
  for (int from = 0; from < group.size(); ++from) broadcast(group, all[size_t(from)], from);
  return all;
}

}  // namespace hfm
