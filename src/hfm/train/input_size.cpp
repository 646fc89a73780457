#include "hfm/train/input_size.h"

#include <algorithm>
#include <cmath>

#include "hfm/data/survey.h"

namespace hfm {

double SurveyedInput::side() const { return std::sqrt(double(width) * height); }

InputSettings SurveyedInput::sized(double wanted_side) const {
  constexpr double kStep = 8, kLeast = 16, kMostStretch = 4;
  // With no readable image any size will do: reading them names the cause.
  const double aspect = height > 0 ? double(width) / height : 1;
  const auto rounded = [=](double ideal, double most) {
    return int(std::clamp(std::round(ideal / kStep) * kStep, kLeast, most));
  };
  InputSettings chosen = input;
  if (chosen.width == 0 && chosen.height == 0) {
    chosen.width = rounded(wanted_side * std::sqrt(aspect), kMostStretch * wanted_side);
    chosen.height = rounded(wanted_side / std::sqrt(aspect), kMostStretch * wanted_side);
  }
  if (chosen.width == 0) chosen.width = rounded(chosen.height * aspect, 8192);
  if (chosen.height == 0) chosen.height = rounded(chosen.width / aspect, 8192);
  return chosen;
}

void SurveyedInput::note_size(const Context& context, const InputSettings& chosen) const {
  if (height == 0 || (same_size && width == chosen.width && height == chosen.height)) return;
  const double shrink = side() / std::sqrt(double(chosen.width) * chosen.height);
  context.note(fmt::format(
      "images of {}{}×{} are fitted to {}×{}{}", same_size ? "" : "about ", width, height, chosen.width, chosen.height,
      shrink > 1.05 ? fmt::format(", {:.1f} times smaller; input.width and input.height keep more detail", shrink)
                    : ""));
}

SurveyedInput survey_input(const Context& context, const Source& source, const InputSettings& given) {
  SurveyedInput surveyed;
  context.group.on_root([&] {
    InputSettings input = given;
    const Survey survey = source.survey();
    input = with_mapping(context, input, survey);
    describe_mapping(context, input);
    if (input.color == Color::automatic) input.color = survey.color ? Color::rgb : Color::gray;
    surveyed = {input, survey.width, survey.height, survey.same_size, survey.masked};
  });
  context.group.broadcast(&surveyed, sizeof surveyed, 0);
  return surveyed;
}

}  // namespace hfm
