#include "hfm/base/error.h"

#include <new>

namespace hfm {

Failure Failure::current() {
  try {
    throw;
  } catch (const InputError& error) {
    return {kInput, error.what()};
  } catch (const Stopped& error) {
    return {kStopped, error.what()};
  } catch (const std::bad_alloc&) {
    return {kOther, "out of memory"};
  } catch (const std::exception& error) {
    return {kOther, error.what()};
  }
}

void Failure::raise() const {
  if (status == kInput) throw InputError(message);
  if (status == kStopped) throw Stopped(message);
  if (status != 0) throw std::runtime_error(message);
}

}  // namespace hfm
