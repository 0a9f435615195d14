#include "config/yaml.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/error.h"

namespace servecast::config {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Kind = Value::Kind;

class Yaml : public ::testing::Test {
 protected:
  Value parse(std::string_view text) {
    return parse_yaml(text, {Place::named("a.yaml").source, 1}, warnings);
  }
  std::string error_of(std::string_view text) {
    try {
      parse(text);
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }
  std::vector<std::string> warnings;
};

TEST_F(Yaml, ScalarsAreThoseOfVersion11) {
  EXPECT_EQ(parse("off").as_bool(), false);
  EXPECT_EQ(parse("2_000").integer, 2000);
  EXPECT_EQ(parse("-0x10").integer, -16);
  EXPECT_EQ(parse("40.").number, 40);
  EXPECT_EQ(parse(".5").number, 0.5);
  EXPECT_EQ(parse("2.0e+1").number, 20);
  EXPECT_TRUE(parse("~").is_null());
  for (const char* text : {"1e-5", "'4'", "\"null\"", "!!str 4", "0.24.0", "nan", "08"})
    EXPECT_EQ(parse(text).kind, Kind::kText) << text;
}

TEST_F(Yaml, NumbersAreReadAsPeopleWriteThem) {
  for (const char* text : {"1e3", "'1000'", "1000.0", "+1000"})
    EXPECT_EQ(parse(text).as_integer(), 1000) << text;
  for (const char* text : {"2.5", "true", "1e30", "--1", "1,000", ".inf", "nan", "[1]"})
    EXPECT_EQ(parse(text).as_integer(), std::nullopt) << text;
}

TEST_F(Yaml, OwnKeysThenEarlierMapsWinAMerge) {
  const Value document = parse("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}");
  EXPECT_EQ(to_yaml(document.items.at(2)), "\"x\": 3\n\"y\": 1\n\"z\": 2\n");
  EXPECT_TRUE(warnings.empty());
}

TEST_F(Yaml, RepeatedKeysAndOctalsWarn) {
  EXPECT_EQ(parse("a: 1\na: 0100").items.at(0).integer, 64);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("a.yaml:2: 0100 is octal"),
                                    HasSubstr("a.yaml:2: a is given twice")));
}

TEST_F(Yaml, AnEntryHasTheLineOfItsKey) {
  EXPECT_EQ(parse("a: &four 4\n\nb:\n  *four").items.at(1).place.prefix(), "a.yaml:3: ");
}

TEST_F(Yaml, JsonIsYaml) {
  EXPECT_EQ(to_yaml(parse("{\n\t\"ab\":{\"cd\":[1.5,null]}\n}")),
            "ab:\n  cd:\n    - 1.5\n    - ~\n");
}

TEST_F(Yaml, BadTextNamesItsLine) {
  EXPECT_THAT(error_of("a: 1\nb: c: d"), HasSubstr("a.yaml:2: not valid YAML"));
  EXPECT_THAT(error_of("a: 1\n---\nb: 2"), HasSubstr("a.yaml:3: a second YAML document"));
  EXPECT_THAT(error_of("a: &a [*a]"), HasSubstr("inside its own anchor"));
  EXPECT_THAT(error_of("a: !include b.yaml"), HasSubstr("!include"));
  EXPECT_THAT(error_of("<<: 3"), HasSubstr("merges mappings"));
  EXPECT_THAT(error_of(", a"), HasSubstr("a.yaml:1: not valid YAML: a comma"));
}

TEST_F(Yaml, SlipsOfTypingAreNamed) {
  for (const char* text : {"a: 1\nb:2", "a: 1\nb = 2\n", "a:\n  {b:2}", "a: 1\nb\uFF1A2"})
    EXPECT_THAT(error_of(text), HasSubstr("has no value; write `key: value`")) << text;
  EXPECT_THAT(error_of("a:\n\u00A0\u00A0b: 2"), HasSubstr("a.yaml:2: the line is indented with"));
  EXPECT_THAT(error_of(R"(a: "C:\Users")"), HasSubstr("in single quotes"));
  EXPECT_THAT(error_of("a: 1\n// why\nb: 2"), HasSubstr("start comments with #"));
}

TEST_F(Yaml, AnOpenQuoteDoesNotTakeTheRestOfTheFile) {
  for (const char* text : {"a: 1\nb: \"x\nc: 2\n", "a: 1\nb: 'x\nc: 2\n  ", "a: 1\nb: 'x"})
    EXPECT_THAT(error_of(text), HasSubstr("a.yaml:2: not valid YAML: a quote")) << text;
}

TEST_F(Yaml, SizeDepthAndExpansionAreLimited) {
  EXPECT_THAT(error_of(std::string(kMaxYamlBytes + 1, ' ')), HasSubstr("over the limit"));
  EXPECT_THAT(error_of(std::string(100, '[') + std::string(100, ']')), HasSubstr("nested"));
  std::string doubling = "k0: &k0 [1, 1]\n";
  for (int i = 1; i < 40; ++i) doubling += fmt::format("k{0}: &k{0} [*k{1}, *k{1}]\n", i, i - 1);
  EXPECT_THAT(error_of(doubling), HasSubstr("aliases are expanded"));
  std::string keys;
  for (int i = 0; i <= 1000; ++i) keys += fmt::format("k{}: 1\n", i);
  EXPECT_THAT(error_of(keys), HasSubstr("a.yaml:1001: over 1000 keys"));
}

TEST_F(Yaml, WrittenTextStaysText) {
  for (const char* text : {"no", "0100", "1e3", "~", "", "a: b", "#x", " x\n", "*a", "é\x1b"}) {
    const Value back = parse(to_yaml(Value::of_text(text)));
    EXPECT_EQ(back.kind, Kind::kText) << text;
    EXPECT_EQ(back.text, text);
  }
}

TEST_F(Yaml, WrittenNumbersKeepTypeAndValue) {
  for (const double number : {3.0, 1e-9, 1e22, 0.1 + 0.2}) {
    const Value back = parse(to_yaml(Value::of_number(number)));
    EXPECT_EQ(back.kind, Kind::kNumber);
    EXPECT_EQ(back.number, number);
  }
}

}  // namespace
}  // namespace servecast::config
