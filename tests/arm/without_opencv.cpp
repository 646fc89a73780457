#include "hfm/base/error.h"
#include "hfm/image/image.h"

namespace hfm {

/// The layers refer to it for their scales, which none of these tests use.
Image resized(const Image& /*image*/, int /*width*/, int /*height*/) { fail("the Arm tests are built without OpenCV"); }

}  // namespace hfm
