#include "hfm/tasks/synth.h"

#include <algorithm>
#include <map>
#include <set>

#include "hfm/annotations/box_files.h"
#include "hfm/archives/tar.h"
#include "hfm/base/digest.h"
#include "hfm/codecs/codecs.h"
#include "hfm/data/survey.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"
#include "hfm/train/train_network.h"

namespace hfm {
namespace {

constexpr size_t kSynthBytesAtOnce = 8 << 20, kLongestFileName = 160;

/// What one rank made in one turn.
struct SynthPart {
  std::vector<std::string> members;
  std::vector<std::vector<Detection>> objects;  ///< For scenes.
  std::vector<Unreadable> unreadable;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& members& objects& unreadable;
  }
};

Provenance synth_provenance(std::string command, const Source& source, const SynthOptions& options) {
  return {std::move(command),
          {{"images", source.fingerprint()},
           {"input settings", settings_key(options.input)},
           {"view settings", settings_key(options.views)},
           {"clutter", options.clutter ? options.clutter->fingerprint() : ""},
           {"seed", std::to_string(options.seed)}}};
}

std::string numbered_png(size_t number, size_t count) {
  return fmt::format("{:0{}}.png", number, std::max<size_t>(4, std::to_string(count - 1).size()));
}

/// The ranks make `count` pictures a few at a time, and rank 0 writes them in order, so memory stays small.
struct SynthArchive {
  size_t count = 0;
  Shape shape;
  std::span<const size_t> shown;  ///< The source's images in them.
  std::function<SynthPart(Range)> make;
  std::function<void(const SynthPart&)> written = [](const SynthPart&) {};
  std::function<void()> finish = [] {};

  SynthResult write(const Context& context, const Source& source, const Path& path, const FileOutput& output) const {
    const size_t turn = std::max<size_t>(kSynthBytesAtOnce / shape.cells(), 1) * size_t(context.group.size());
    std::optional<TarWriter> tar;
    context.group.on_root([&] { tar.emplace(path); });
    std::map<size_t, Unreadable> unreadable;
    SynthResult result;
    Progress progress(context, "drawing", count);
    for (size_t begin = 0; begin < count; begin += turn) {
      const Range share = context.group.share(std::min(turn, count - begin));
      SynthPart mine;
      context.group.together([&] { mine = make({begin + share.begin, begin + share.end}); });
      const std::vector<SynthPart> parts = gather(context.group, std::move(mine));
      context.group.on_root([&] {
        for (const SynthPart& part : parts) {
          for (const std::string& member : part.members) tar->add_members(member);
          for (const Unreadable& image : part.unreadable) unreadable[image.index] = image;
          written(part);
          result.made += part.members.size();
        }
      });
      progress.advance(std::min(turn, count - begin));
    }
    context.group.on_root([&] {
      std::vector<Unreadable> listed;
      for (const auto& [index, image] : unreadable) listed.push_back(image);
      result.count = account_for_unreadable(context, source, listed, output.side(context),
                                            std::set(shown.begin(), shown.end()).size());
      tar->commit();
      finish();
      output.finish();
    });
    context.group.broadcast(&result, sizeof result, 0);
    return result;
  }
};

/// A model of faint images raises the contrast of all that it reads, so what is written for it must stay faint.
InputSettings input_as_stored(const Context& context, const Source& source, InputSettings input) {
  const bool is_open = input.low == input.high && input.range == 0 && input.black == 0 && input.gain == 0;
  if (is_open && with_mapping(context.silent(), input, source.survey()).map_bytes) input.high = 255;
  return resolve_input(context, source, input);
}

}  // namespace

std::string safe_file_name(std::string_view text) {
  std::string name;
  for (const char letter : text) {
    const bool harmful =
        uint8_t(letter) < ' ' || letter == '/' || letter == '\\' || letter == '%' || (letter == '.' && name.empty());
    name += harmful ? fmt::format("%{:02X}", uint8_t(letter)) : std::string(1, letter);
  }
  if (name.size() <= kLongestFileName) return name;
  size_t end = kLongestFileName - 9;
  while (end > 0 && (uint8_t(name[end]) & 0xc0) == 0x80) --end;  // not within a UTF-8 character
  return name.substr(0, end) + "-" + Digest().add(text).hex().substr(0, 8);
}

SynthResult synth_views(const Context& context, const Source& source, const SynthOptions& options) {
  const FileOutput output(context, options.output, synth_provenance("synth views", source, options));
  const InputSettings input = input_as_stored(context, source, options.input);
  const Classes classes = classes_or_one(source);
  const size_t count = options.views.count > 0 ? size_t(options.views.count) : size_t(ViewSettings().count);
  const std::vector<size_t> shown = balanced_choice(classes.of_item, count, options.seed, "synth choice");
  const ViewMaker maker(options.views,
                        Clutter::open(context, options.views.clutter, options.clutter, input, options.seed),
                        options.seed, "synth view");
  const bool labels_in_members =
      std::ranges::any_of(classes.names, [](const std::string& label) { return safe_file_name(label) != label; });
  SynthArchive archive{count, input.shape(), shown};
  archive.make = [&](Range range) {
    ImageBatch batch = maker.views(source, input, std::span(shown).subspan(range.begin, range.size()), range.begin);
    SynthPart part{.members = std::vector<std::string>(batch.indices.size()),
                   .unreadable = std::move(batch.unreadable)};
    parallel_for(part.members.size(), [&](size_t row) {
      const size_t number = range.begin + batch.indices[row];
      const std::string label = source.label(shown[number]);
      Image view(input.shape());
      std::copy_n(batch.pixels.row(row), view.pixels.size(), view.pixels.begin());
      Path name = Path(safe_file_name(label)) / numbered_png(number, count);
      part.members[row] = tar_member(name.string(), encode_png(view));
      if (labels_in_members) part.members[row] += tar_member(name.replace_extension(".cls").string(), label);
    });
    return part;
  };
  return archive.write(context, source, options.output.path, output);
}

SynthResult synth_scenes(const Context& context, const SharedSource& source, const SynthOptions& options,
                         const SceneSettings& settings, const Path& boxes) {
  if (boxes.lexically_normal() == options.output.path.lexically_normal()) {
    refuse("the scenes and their boxes cannot both go to {}", boxes.string());
  }
  Provenance provenance = synth_provenance("synth scenes", *source, options);
  provenance.facts["scene settings"] = settings_key(settings);
  const FileOutput output(context, options.output, provenance);
  const FileOutput box_output(context, {boxes, options.output.force}, provenance);
  const InputSettings input = input_as_stored(context, *source, options.input);
  const SceneMaker maker(source, input, options.views, settings,
                         Clutter::open(context, options.views.clutter, options.clutter, input, options.seed),
                         options.seed);
  const auto count = size_t(settings.count);
  std::optional<BoxWriter> writer;
  context.group.on_root([&] { writer.emplace(boxes, maker.labels(), false); });

  SynthArchive archive{count, maker.shape(), maker.shown()};
  archive.make = [&](Range range) {
    SynthPart part{.members = std::vector<std::string>(range.size())};
    const std::vector<Scene> scenes = maker.scenes(range, part.unreadable);
    parallel_for(scenes.size(), [&](size_t index) {
      part.members[index] = tar_member(numbered_png(range.begin + index, count), encode_png(scenes[index].image));
    });
    for (const Scene& scene : scenes) part.objects.push_back(scene.objects);
    return part;
  };
  size_t next = 0;
  archive.written = [&](const SynthPart& part) {
    for (const std::vector<Detection>& objects : part.objects) {
      writer->add(next, numbered_png(next, count), maker.shape(), objects);
      ++next;
    }
  };
  archive.finish = [&] {
    writer->commit();
    box_output.finish();
  };
  return archive.write(context, *source, options.output.path, output);
}

}  // namespace hfm
