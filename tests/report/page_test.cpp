#include "hfm/report/page.h"

#include "hfm/report/montage.h"
#include "support/testing.h"

namespace hfm {
namespace {

using testing::Not;

TEST(Page, UsersTextIsNeverMarkup) {
  const std::string text = "<b a='\"'>&";
  Page page(text, text);
  page.heading(text);
  page.paragraph(text);
  page.warning(text);
  page.listing(text, text);
  page.headlines({{text, text}});
  page.table({{text}, {{text}}});
  page.chart(LineChart{text, {.title = text, .categories = {text}}, {text}, {{text, {0}, {1}}}});
  page.chart(HeatMap{text, text, text, {text}, {text}, {1}});
  page.picture(Image({1, 2, 2}), text);
  EXPECT_THAT(page.html(), Not(HasSubstr("<b ")));
  EXPECT_THAT(page.html(), Not(HasSubstr("'\"'")));
  EXPECT_THAT(page.html(), HasSubstr("&#60;b a=&#39;&#34;&#39;&#62;&#38;"));
}

TEST(LineChart, ALogAxisSpacesDecadesEvenly) {
  const LineChart chart{"", {"", true, 1, 100}, {"", false, 0, 1}, {{"", {1, 10, 100, 0}, {0, 0.5, 1, 1}}}};
  EXPECT_THAT(chart_html(chart), HasSubstr(R"(points="62.0,284.0 291.0,147.0 520.0,10.0 ")"));
}

TEST(LineChart, OddDataStillGivesFinitePlaces) {
  const std::vector<std::vector<double>> lists = {{}, {0}, {5, 5}, {NAN, INFINITY, 1}, {-1e15, 1e15}, {1, 1 + 1e-15}};
  for (const std::vector<double>& values : lists) {
    for (const bool logarithmic : {false, true}) {
      const std::string html =
          chart_html(LineChart{"", {"", logarithmic}, {"", logarithmic}, {{"", values, values, values}}});
      EXPECT_THAT(html, Not(testing::ContainsRegex("nan|inf")));
      EXPECT_LT(html.size(), 10000U);
    }
  }
}

TEST(Montage, PutsEachTileInItsPlace) {
  std::vector<Image> tiles(3, Image({1, 1, 2}));
  tiles[2].pixels = {7, 9};
  const Image whole = montage(tiles, 2, 2);
  ASSERT_EQ(whole.shape, (Shape{1, 7, 11}));
  EXPECT_THAT(std::vector(&whole.pixels[45], &whole.pixels[49]), testing::ElementsAre(7, 7, 9, 9));
}

TEST(Montage, ProfilesAreRedWherePositiveAndBlueWhereNegative) {
  Profiles profiles(1, {1, 1, 3});
  profiles.weights = {2, 0, -2};
  const Image picture = profiles_picture(profiles);
  const int first = picture.shape.width + 1;
  EXPECT_GT(picture.plane(0)[first], picture.plane(2)[first]);
  EXPECT_EQ(picture.plane(1)[first + 1], 255);
  EXPECT_LT(picture.plane(0)[first + 2], picture.plane(2)[first + 2]);
}

}  // namespace
}  // namespace hfm
