#include "hfm/arrays/array.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "hfm/arrays/array_layout.h"
#include "hfm/arrays/zip.h"
#include "hfm/base/features.h"
#include "hfm/base/memory.h"

namespace hfm {
namespace {

constexpr std::string_view kNpyEnding = ".npy";

Array read_npy_member(const ByteRange& zip, const ZipMember& member) {
  std::optional<ArrayLayout> layout;
  std::string bytes;
  read_zip_member(zip, member, [&](std::string_view part) {
    if (!layout) {
      layout = ArrayLayout::parse(part);
      const size_t size = layout->rows() * layout->row_bytes();
      if (layout->offset > part.size() || layout->offset + size != member.size)
        refuse("its size does not agree with its shape");
      part.remove_prefix(std::exchange(layout->offset, 0));
      bytes.reserve(size);
      advise_huge_pages(bytes.data(), size);
    }
    bytes += part;
  });
  if (!layout) refuse("it is empty");
  if (layout->big_endian || layout->fortran_order) {
    layout->read_rows(ByteRange::of(std::string(bytes)), {0, layout->rows()}, bytes.data());
  }
  return {layout->dtype(), layout->shape, std::move(bytes)};
}

}  // namespace

const Array& Bundle::array(const std::string& name, const std::vector<size_t>& shape) const {
  const auto found = arrays.find(name);
  if (found == arrays.end()) refuse("the array {} is missing", name);
  if (!std::ranges::equal(shape, found->second.shape,
                          [](size_t want, size_t has) { return want == 0 || want == has; })) {
    refuse("the array {} has the shape {} where {} is expected", name, shape_text(found->second.shape),
           shape_text(shape));
  }
  return found->second;
}

Digest Bundle::digest(Digest start) const {
  for (const auto& [name, text] : texts) start.add(name).add(text);
  for (const auto& [name, array] : arrays) {
    start.add(name).add(array.shape.data(), array.shape.size() * sizeof(size_t)).add(array.bytes);
  }
  return start;
}

void write_bundle(const ByteSink& sink, const Bundle& bundle) {
  ZipWriter zip(sink);
  for (const auto& [name, text] : bundle.texts) zip.add(name, {text});
  for (const auto& [name, array] : bundle.arrays) {
    zip.add(name + std::string(kNpyEnding), {npy_header(array.dtype, array.shape), array.bytes});
  }
  zip.finish();
}

Bundle read_bundle(const ByteRange& zip, uint64_t limit, std::string_view skipped_prefix) {
  if (zip.size < 4 || !looks_like_zip(zip.text(0, 4))) refuse("is not a zip file of arrays, as hfm writes them");
  std::vector<std::pair<std::string, ZipMember>> members;
  uint64_t room = limit;
  list_zip(zip, [&](std::string_view name, const ZipMember& member) {
    if (member.size > room) refuse("unpacks to more than the limit of {} bytes", limit);
    if (!zip_member_is_named(zip, member, name)) refuse("the zip file's directory is damaged");
    room -= member.size;
    members.emplace_back(name, member);
  });
  Bundle bundle;
  for (const auto& entry : members) {
    const std::string& name = entry.first;
    naming(name, [&] {
      if (!skipped_prefix.empty() && name.starts_with(skipped_prefix)) {
        read_zip_member(zip, entry.second, [](std::string_view) {});
      } else if (name.ends_with(kNpyEnding)) {
        bundle.arrays[name.substr(0, name.size() - kNpyEnding.size())] = read_npy_member(zip, entry.second);
      } else {
        bundle.texts[name] = read_zip_member(zip, entry.second);
      }
    });
  }
  return bundle;
}

}  // namespace hfm
