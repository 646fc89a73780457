#include "hfm/outputs/captions.h"

#include <dlfcn.h>

#include <algorithm>
#include <mutex>
#include <opencv2/imgproc.hpp>

#include "hfm/base/error.h"
#include "hfm/base/text.h"

namespace hfm {
namespace {

constexpr int kCaptionMargin = 2;
constexpr size_t kLongestCaption = 400;

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return uint8_t(letter) < 0x80; });
}

/// Pango and what it needs take longer to load than most commands to run, so only a caption that needs it loads it.
void* pango_library() {
  static void* const library = dlopen("libpangocairo-1.0.so.0", RTLD_LAZY | RTLD_LOCAL);
  return library;
}

template <class Result = void, class... Arguments>
Result call_pango(const char* name, Arguments... arguments) {
  void* const function = dlsym(pango_library(), name);
  if (function == nullptr) fail("this Pango has no {}", name);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

Image pango_ink(const std::string& text, double zoom) {
  constexpr int kAlphaOnly = 2;  // CAIRO_FORMAT_A8
  static std::mutex turn;
  const std::scoped_lock lock(turn);
  void* const context =
      call_pango<void*>("pango_font_map_create_context", call_pango<void*>("pango_cairo_font_map_get_default"));
  void* const layout = call_pango<void*>("pango_layout_new", context);
  void* const font =
      call_pango<void*>("pango_font_description_from_string", fmt::format("Sans {}px", int(12 * zoom)).c_str());
  call_pango("pango_layout_set_font_description", layout, font);
  char* const valid = call_pango<char*>("g_utf8_make_valid", text.data(), std::ptrdiff_t(text.size()));
  call_pango("pango_layout_set_text", layout, valid, -1);
  int width = 0, height = 0;
  call_pango("pango_layout_get_pixel_size", layout, &width, &height);

  // Cairo's rows are whole words.
  Image ink({1, std::max(height, 1), round_up(width + 2 * kCaptionMargin, 4)});
  void* const surface = call_pango<void*>("cairo_image_surface_create_for_data", ink.pixels.data(), kAlphaOnly,
                                          ink.shape.width, ink.shape.height, ink.shape.width);
  void* const pen = call_pango<void*>("cairo_create", surface);
  call_pango("cairo_move_to", pen, double{kCaptionMargin}, 0.0);
  call_pango("pango_cairo_show_layout", pen, layout);
  call_pango("cairo_destroy", pen);
  call_pango("cairo_surface_destroy", surface);
  call_pango("g_free", valid);
  call_pango("pango_font_description_free", font);
  for (void* object : {layout, context}) call_pango("g_object_unref", object);
  return ink;
}

Image stroke_ink(const std::string& text, double zoom) {
  const double size = 0.36 * zoom;
  int descent = 0;
  const cv::Size extent = cv::getTextSize(text, cv::FONT_HERSHEY_SIMPLEX, size, int(zoom), &descent);
  Image ink({1, extent.height + descent + kCaptionMargin, extent.width + 2 * kCaptionMargin});
  cv::putText(cv::Mat(ink.shape.height, ink.shape.width, CV_8U, ink.pixels.data()), text,
              {kCaptionMargin, extent.height + 1}, cv::FONT_HERSHEY_SIMPLEX, size, 255, int(zoom), cv::LINE_AA);
  return ink;
}

}  // namespace

Image caption_ink(const std::string& text, double zoom) {
  const std::string line = printable(text).substr(0, kLongestCaption);
  return is_plain_ascii(line) || pango_library() == nullptr ? stroke_ink(line, zoom) : pango_ink(line, zoom);
}

void check_captions(const Context& context, const std::vector<std::string>& labels) {
  const auto other = std::ranges::find_if_not(labels, is_plain_ascii);
  if (other == labels.end() || pango_library() != nullptr) return;
  context.warn(
      fmt::format("captions such as '{}' need Pango (libpangocairo), which is not installed", printable(*other)));
}

}  // namespace hfm
