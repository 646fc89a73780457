#include "hfm/report/audit_page.h"

#include <algorithm>
#include <set>

#include "hfm/report/page.h"
#include "hfm/report/pictures.h"

namespace hfm {
namespace {

constexpr size_t kFindingsShown = 36;

/// Cards whose pictures are read all at once.
class Gallery {
 public:
  void add_card(std::string title) { cards_.emplace_back(std::move(title), std::vector<Entry>()); }
  void add(const ShownSource& from, size_t item, std::string caption) {
    cards_.back().second.push_back({&from, item, std::move(caption)});
    wanted_[&from].push_back(item);
  }
  size_t size() const { return cards_.size(); }

  void show(Page& page) const {
    std::map<const ShownSource*, std::map<size_t, Image>> pictures;
    for (const auto& [from, items] : wanted_) {
      if (from->pictures) pictures[from] = from->pictures(items);
    }
    for (const auto& [title, entries] : cards_) {
      std::vector<Page::Item> items;
      for (const auto& [from, item, caption] : entries) {
        items.push_back({pictures[from][item], caption, from->source->id(item)});
      }
      page.card(title, items);
    }
  }

 private:
  struct Entry {
    const ShownSource* from;
    size_t item;
    std::string caption;
  };
  std::vector<std::pair<std::string, std::vector<Entry>>> cards_;
  std::map<const ShownSource*, std::vector<size_t>> wanted_;
};

std::string first_of(size_t count, std::string_view file) {
  if (count <= kFindingsShown) return "";
  return fmt::format(" The first {} are shown, and {} has all.", kFindingsShown, file);
}

void add_wrong_labels(Page& page, const AuditResult& result, const ShownSource& audited) {
  const size_t flagged = result.flagged_labels();
  if (flagged == 0) return;
  page.heading("Likely wrong labels");
  page.paragraph(
      fmt::format("Each label was judged by the other items alone. For {} of {}, the chance that it is wrong "
                  "is above {:.0f}%.{}",
                  flagged, result.labels.size(), 100 * LabelVerdict::kCutOff, first_of(flagged, "labels.csv")));
  Gallery gallery;
  for (const LabelVerdict& each : std::span(result.labels).first(std::min(flagged, kFindingsShown))) {
    gallery.add_card(fmt::format("{} → {}", shortened(audited.source->label(each.item), 40),
                                 shortened(result.classes[size_t(each.suggested)], 40)));
    gallery.add(audited, each.item, fmt::format("suspicion {:.3f}", each.suspicion));
  }
  gallery.show(page);
}

/// A card for each set. Those whose labels disagree come first.
void add_copy_sets(Page& page, std::span<const Copy> pairs, const ShownSource& audited, const ShownSource& others) {
  constexpr size_t kMembersShown = 5;
  struct Set {
    std::vector<std::pair<const ShownSource*, size_t>> members;
    size_t number = 0, size = 0;
    double farthest = 0;
    bool agrees = true;
  };
  std::vector<Set> sets;
  std::set<std::pair<const ShownSource*, size_t>> seen;
  for (const Copy& pair : pairs) {
    if (sets.empty() || sets.back().number != pair.group) sets.push_back({.number = pair.group});
    Set& set = sets.back();
    for (const auto& member : {std::pair(&audited, pair.item), std::pair(&others, pair.other)}) {
      if (seen.insert(member).second && ++set.size <= kMembersShown) set.members.push_back(member);
    }
    const std::string one = audited.source->label(pair.item), other = others.source->label(pair.other);
    set.agrees &= one == other || one.empty() || other.empty();
    set.farthest = std::max(set.farthest, pair.distance);
  }
  std::ranges::stable_sort(sets, {}, &Set::agrees);
  Gallery gallery;
  for (const Set& set : std::span(sets).first(std::min(sets.size(), kFindingsShown))) {
    gallery.add_card(fmt::format("Group {}: {} {}{}", set.number, set.size, set.farthest == 0 ? "equal" : "near copies",
                                 set.agrees ? "" : ", labelled differently"));
    for (const auto& [from, item] : set.members) {
      const std::string place = from == &audited ? "" : "other split: ";
      gallery.add(*from, item, place + shortened(from->source->label(item), 40));
    }
  }
  gallery.show(page);
}

void add_outliers(Page& page, const AuditResult& result, const ShownSource& audited) {
  constexpr size_t kLeastShown = 6, kMostListed = 200;
  Gallery blank, strange;
  PageTable unreadable{.header = {"id", "why it cannot be read"}};
  const size_t blanks = result.count_of(Outlier::Kind::blank), outliers = result.count_of(Outlier::Kind::outlier);
  for (const Outlier& each : result.outliers) {
    const std::string label = shortened(audited.source->label(each.item), 40);
    if (each.kind == Outlier::Kind::unreadable) {
      if (unreadable.rows.size() < kMostListed) unreadable.rows.push_back({audited.source->id(each.item), each.reason});
    } else if (each.kind == Outlier::Kind::blank) {
      if (blank.size() == kFindingsShown) continue;
      blank.add_card(label);
      blank.add(audited, each.item, "");
    } else if (strange.size() < (outliers > 0 ? std::min(outliers, kFindingsShown) : kLeastShown)) {
      strange.add_card(label);
      strange.add(audited, each.item, fmt::format("distance {:.3g}", each.score));
    }
  }
  if (!unreadable.rows.empty()) {
    page.heading("Unreadable images");
    page.table(unreadable);
  }
  if (blanks > 0) {
    page.heading("Blank images");
    page.paragraph("These show a single level of grey, or nearly so." + first_of(blanks, "outliers.csv"));
    blank.show(page);
  }
  page.heading("Outliers");
  page.paragraph(outliers > 0
                     ? "These lie unusually far from their nearest neighbours." + first_of(outliers, "outliers.csv")
                     : "Nothing lies unusually far from its nearest neighbours. These lie the farthest.");
  strange.show(page);
}

void add_audit_method(Page& page, const AuditResult& result, bool images) {
  page.heading("How this was measured");
  page.paragraph(
      fmt::format("Labels, outliers and the ANND were measured by Euclidean distance with {}.", result.measured_with));
  page.paragraph(images
                     ? "Copies were found from the pixels, by laying each picture over those most like it. Copies that "
                       "were mirrored, turned, or cropped by more than a fifth are not found."
                     : "Copies are rows that are equal, or far closer together than neighbours usually are.");
  if (!result.annd) return page.paragraph("With fewer than two classes, no label can be judged, and there is no ANND.");
  page.paragraph(
      fmt::format("The ANND is near 0 where classes lie apart, and near 1 for random labels. Here it is {:.4f} ({}).",
                  result.annd->annd.value, result.annd->statement()));
}

}  // namespace

ShownSource with_own_pictures(const SharedSource& source, const InputSettings& input) {
  if (!source || source->vectors() != nullptr) return {source};
  return {source, [=](const std::vector<size_t>& items) { return read_pictures(*source, items, input); }};
}

std::string audit_page(const AuditResult& result, const ShownSource& audited, const ShownSource& against) {
  const bool images = audited.source->vectors() == nullptr;
  Page page("Audit of " + audited.source->name(),
            fmt::format("{} in {} {}, measured with {}", counted(result.count.images, images ? "image" : "vector"),
                        result.classes.size(), result.classes.size() == 1 ? "class" : "classes", result.measured_with));
  std::vector<Page::Headline> figures;
  const auto add = [&](const char* name, size_t count) { figures.push_back({name, std::to_string(count)}); };
  if (result.annd) add("likely wrong labels", result.flagged_labels());
  add("duplicates", result.surplus_copies());
  if (against.source) add("leaks", result.leaked_items());
  add("outliers", result.count_of(Outlier::Kind::outlier));
  if (images) add("blank", result.count_of(Outlier::Kind::blank));
  if (images) add("unreadable", result.count.unreadable);
  if (result.annd) figures.push_back({"ANND", fmt::format("{:.3f}", result.annd->annd.value)});
  page.headlines(figures);
  if (result.against_count && result.against_count->unreadable > 0) {
    page.warning(fmt::format("{} of {} could not be read, and may hide leaks.",
                             counted(result.against_count->unreadable, "image"), against.source->name()));
  }

  add_wrong_labels(page, result, audited);
  if (!result.leaks.empty()) {
    page.heading("Leaks");
    page.paragraph(fmt::format("{} of these items also occur in {}, where they would flatter a test.{}",
                               result.leaked_items(), against.source->name(),
                               first_of(result.leaked_items(), "leaks.csv")));
    add_copy_sets(page, result.leaks, audited, against);
  }
  if (!result.duplicates.empty()) {
    page.heading("Duplicates and near copies");
    page.paragraph(fmt::format("Keeping one item of each of the {} would drop {}.{}",
                               counted(result.duplicate_groups(), "group"), result.surplus_copies(),
                               first_of(result.duplicate_groups(), "duplicates.csv")));
    add_copy_sets(page, result.duplicates, audited, audited);
  }
  add_outliers(page, result, audited);
  add_audit_method(page, result, images);
  return page.html();
}

}  // namespace hfm
