#include "hfm/base/settings.h"

#include "support/testing.h"

namespace hfm {
namespace {

struct Soup {
  enum class Heat { mild, hot };
  int bowls = 2;
  double salt = 0.5;
  bool lid = false;
  std::string name = "leek";
  Heat heat = Heat::mild;

  void declare(Settings& settings) {
    settings.whole("bowls", bowls, 1, 9, "Bowls");
    settings.real("salt", salt, 0, 1, "Salt");
    settings.flag("lid", lid, "Lid");
    settings.text("name", name, "Name");
    settings.choice("heat", heat, {"mild", "hot"}, "Heat");
  }
};

TEST(Settings, PrintedTomlReadsBack) {
  Soup first{7, 0.125, true, "a \"b\"\\\n", Soup::Heat::hot};
  Soup second;
  Settings settings;
  settings.section("soup", second);
  for (const auto& each : parse_toml_assignments(Settings().section("soup", first).toml(), "f")) settings.assign(each);
  EXPECT_EQ(second.name, first.name);
  EXPECT_EQ(settings_key(second), settings_key(first));
  EXPECT_NE(settings_key(second), settings_key(Soup()));
}

TEST(Settings, RefusesWithTheCause) {
  Soup soup;
  Settings settings;
  settings.section("soup", soup);
  const auto attempt = [&](const char* text) { return refusal([&] { settings.assign(parse_assignment(text)); }); };
  EXPECT_THAT(attempt("soup.slat=1"), HasSubstr("did you mean 'soup.salt'"));
  EXPECT_THAT(attempt("soup.bowls=2.5"), HasSubstr("whole number from 1 to 9"));
  EXPECT_THAT(attempt("soup.salt=nan"), HasSubstr("from 0 to 1"));
  EXPECT_THAT(attempt("soup.heat=warm"), HasSubstr("one of mild, hot"));
  EXPECT_THAT(attempt("soup.lid"), HasSubstr("KEY=VALUE"));
  EXPECT_THAT(refusal([] { parse_toml_assignments("[a]\nb = 1,5", "my.toml"); }), HasSubstr("my.toml, line 2"));
}

TEST(Settings, TomlKeepsTheWrittenOrder) {
  const auto read = parse_toml_assignments("[z]\nb = [1, 2.5]\n[a]\nc = true", "f");
  ASSERT_EQ(read.size(), 2U);
  EXPECT_EQ(read[0].key + "=" + read[0].value, "z.b=1,2.5");
  EXPECT_EQ(read[1].key + "=" + read[1].value, "a.c=true");
}

}  // namespace
}  // namespace hfm
