#include "network/network.h"
namespace hfm {
void set_division(Division /*division*/) {}
}  // namespace hfm
