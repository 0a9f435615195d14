#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <zlib-ng.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "io/output_folder.h"
#include "io/rows.h"
#include "io/text_file.h"
#include "io/text_stream.h"

namespace servecast::io {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Contents = std::map<std::string, std::string>;

auto fails_with(const std::string& text) {
  return ::testing::ThrowsMessage<Error>(HasSubstr(text));
}

/// Each row as `LINE:VALUE,VALUE,`, and each bad one as `LINE:bad`.
std::vector<std::string> rows_of(const Input& input) {
  const Progress progress = ignore_progress;
  const auto reader = open_rows(input, progress);
  std::vector<std::string> rows;
  for (Row row;;) {
    std::string values;
    try {
      if (!reader->read(row)) return rows;
      for (const Field& field : row.fields) values += quote(field.value) + ",";
    } catch (const BadRow&) {
      values = "bad";
    }
    rows.push_back(std::to_string(row.line) + ":" + values);
  }
}
std::vector<std::string> rows_in(const std::string& text) { return rows_of({"rows", text}); }

/// Runs each test in an empty working directory.
class Files : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(folder_.data()), nullptr);
    fs::current_path(folder_);
  }
  void TearDown() override {
    fs::current_path(before_);
    fs::remove_all(folder_);
  }

 private:
  fs::path before_ = fs::current_path();
  std::string folder_ = fs::temp_directory_path() / "servecast-XXXXXX";
};

void write(const std::string& path, const std::string& text) {
  fs::create_directories(fs::absolute(path).parent_path());
  std::ofstream(path) << text;
}

void append_gzip(const std::string& path, const std::string& text) {
  gzFile file = zng_gzopen(path.c_str(), "ab");
  zng_gzwrite(file, text.data(), text.size());
  zng_gzclose(file);
}

Contents all_files() {
  Contents files;
  for (const auto& entry : fs::recursive_directory_iterator("."))
    if (entry.is_regular_file())
      files[entry.path().string().substr(2)] = read_text_file(entry.path());
  return files;
}

TEST(Rows, PassOverMarksCommentsAndBlankLines) {
  EXPECT_THAT(rows_in("\xEF\xBB\xBF# log\r\n{\"a\":1}\r\n\r\n {\"a\":-2,\"b\":null,\"c\":NaN}"),
              ElementsAre("2:1,", "4:-2,null,null,"));
}

TEST(Rows, MayHoldPythonsInfinity) {
  EXPECT_THAT(rows_in(R"({"a": Infinity, "b": -Infinity, "c": 1})"),
              ElementsAre("1:Infinity,-Infinity,1,"));
}

TEST(Rows, ComeFromArraysAndIndentedObjects) {
  EXPECT_THAT(rows_in("[{\"a\":\"}\\\"\\\\\"},\n {\"a\":\n2.5}, {\"a\":{\"b\":true}}]\n"),
              ElementsAre(R"(1:"}\"\\",)", "2:2.5,", R"(3:{\"b\":true},)"));
  EXPECT_THAT(rows_in("{\n \"a\": 1\n}\n{\n \"a\": 2\n}\n"), ElementsAre("1:1,", "4:2,"));
}

TEST(Rows, GoOnAfterABadOne) {
  EXPECT_THAT(rows_in("{\"a\":1} x\n7\n{\"a\":[1,\n{\"a\":2}\n{\"a\":"),
              ElementsAre("1:bad", "2:bad", "3:bad", "4:2,", "5:bad"));
}

TEST(Rows, NoticeACutArray) {
  EXPECT_THAT(rows_in("[{\"a\":1},\n"), ElementsAre("1:1,", "2:bad"));
  EXPECT_THAT(rows_in("[{\"a\":1},\n{\"a\""), ElementsAre("1:1,", "2:bad"));
  EXPECT_THAT([] { rows_in("[{\"a\":1,\n{\"a\":2}"); }, fails_with("rows:1: this row never"));
}

TEST(Rows, SurviveEveryEdgeOfTheWindow) {
  std::string lines;
  std::string array = "[";
  std::vector<std::string> expected;
  for (int i = 1; i <= 10'000; ++i) {
    const std::string padding(i == 5000 ? 300'000 : i % 37, ' ');
    const std::string row = "{\"a\":" + padding + std::to_string(i) + "}";
    lines += row + "\n";
    array += row + (i < 10'000 ? ",\n" : "]");
    expected.push_back(std::to_string(i) + ":" + std::to_string(i) + ",");
  }
  EXPECT_EQ(rows_in(lines), expected);
  EXPECT_EQ(rows_in(array), expected);
}

TEST(Rows, HaveALimitOnLength) {
  EXPECT_THAT([] { rows_in(std::string(kMaxRowBytes, '{')); }, fails_with("limit of 256 MiB"));
}

TEST(Rows, HaveLimitsOnNestingAndCells) {
  const auto nested = [](std::size_t lists) {
    return "{\"a\":" + std::string(lists, '[') + std::string(lists, ']') + "}";
  };
  EXPECT_NE(rows_in(nested(999)).front(), "1:bad");
  EXPECT_THAT(rows_in(nested(1000)), ElementsAre("1:bad"));
  EXPECT_NE(rows_in(R"({"a":"\")" + std::string(5000, '[') + "\"}").front(), "1:bad");
  EXPECT_THAT([] { rows_in("a,b\n" + std::string(100'000, ',')); },
              fails_with("rows:2: a row is over the limit of 100000 cells"));
}

TEST_F(Files, HaveLimitsOnSizeAndExpansion) {
  write("huge", "");
  fs::resize_file("huge", kMaxInputBytes + 1);
  EXPECT_THAT([] { rows_of({"huge"}); }, fails_with("limit of 64 GiB"));
  append_gzip("dense.gz", std::string(70 * kMiB, '{'));
  EXPECT_THAT([] { rows_of({"dense.gz"}); }, fails_with("limit of 500 times"));
}

TEST(Rows, NameAContainerThatTheyCannotOpen) {
  EXPECT_THAT([] { rows_in("PAR1\x15\x04"); }, fails_with("a Parquet file"));
  EXPECT_THAT([] { rows_in("BZh91AY&SY"); }, fails_with("bzip2"));
}

TEST(Rows, MustBeUtf8) {
  EXPECT_THAT([] { rows_in("{}\n{\"a\":\"caf\xE9\"}"); }, fails_with("rows:2: this is not UTF-8"));
  EXPECT_THAT([] { rows_in(std::string("{\0}\0", 4)); }, fails_with("save the file as UTF-8"));
}

TEST(Rows, ComeThroughAPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const Descriptor output(ends[0]);
  ASSERT_EQ(::write(Descriptor(ends[1]).number(), "{\"a\":1}\n", 8), 8);
  EXPECT_THAT(rows_of({"/dev/fd/" + std::to_string(ends[0])}), ElementsAre("1:1,"));
}

TEST(Cells, ReadDatesInAnyZone) {
  EXPECT_EQ(as_date_ms("1970-01-02T00:00:01.25Z"), 86'401'250);
  EXPECT_EQ(as_date_ms("1970-01-02 00:00:01.2500000"), 86'401'250);
  EXPECT_EQ(as_date_ms("1970-01-02T05:30:01+05:30"), 86'401'000);
  EXPECT_FALSE(as_date_ms("2025-02-30T00:00:00"));
  EXPECT_FALSE(as_date_ms("01/02/2025 00:00:00"));
}

TEST_F(Files, GzipOfSeveralMembersIsReadWhole) {
  append_gzip("rows", "{\"a\":1}\n");
  append_gzip("rows", "{\"a\":2}\n");
  EXPECT_THAT(rows_of({"rows"}), ElementsAre("1:1,", "2:2,"));
}

TEST_F(Files, CutGzipIsAnError) {
  append_gzip("rows", "{\"a\":1}\n");
  fs::resize_file("rows", fs::file_size("rows") - 4);
  EXPECT_THAT([] { rows_of({"rows"}); }, fails_with("cut short"));
}

TEST_F(Files, UnreadableOnesAreNamed) {
  EXPECT_THAT([] { rows_of({"gone"}); }, fails_with("cannot read gone: No such file"));
  EXPECT_THAT([] { rows_of({"."}); }, fails_with("Is a directory"));
  EXPECT_THAT([] { read_text_file("gone"); }, fails_with("cannot read gone: No such file"));
}

TEST_F(Files, TextLosesItsMarkAndMustBeSmallUtf8) {
  write("marked", "\xEF\xBB\xBFx: 1");
  write("latin", "x: 1\ny: caf\xE9\n");
  write("large", std::string(kMaxTextFileBytes + 1, ' '));
  EXPECT_EQ(read_text_file("marked"), "x: 1");
  EXPECT_THAT([] { read_text_file("latin"); }, fails_with("latin:2: this is not UTF-8"));
  EXPECT_THAT([] { read_text_file("large"); }, fails_with("limit of 16 MiB"));
}

TEST_F(Files, PathsLeadToTheWorkingDirectoryAndThenBesideTheirFile) {
  for (const char* path : {"both", "conf/both", "conf/beside"}) write(path, "");
  ::setenv("HOME", "/home/ada", 1);
  EXPECT_EQ(resolve_path("both", "conf/run.yaml"), "both");
  EXPECT_EQ(resolve_path("beside", "conf/run.yaml"), "conf/beside");
  EXPECT_EQ(resolve_path("neither", "conf/run.yaml"), "neither");
  EXPECT_EQ(resolve_path("~/x", "conf/run.yaml"), "/home/ada/x");
}

TEST_F(Files, ResultsAppearOnlyWhenPublished) {
  OutputFolder folder("runs/one/", false);
  folder.append("requests.jsonl", "a");
  folder.append("requests.jsonl", "b");
  EXPECT_TRUE(fs::is_empty("."));
  folder.publish();
  EXPECT_EQ(all_files(), (Contents{{"runs/one/requests.jsonl", "ab"}}));
}

TEST_F(Files, AnUnusableOutputFolderIsRefusedBeforeTheRun) {
  write("out/notes.txt", "mine");
  EXPECT_THAT([] { OutputFolder("out", false); }, fails_with("--overwrite"));
  EXPECT_THAT([] { OutputFolder("out/notes.txt", true); }, fails_with("Not a directory"));
  const OutputFolder running("out", true);
  EXPECT_THAT([] { OutputFolder("out", true); }, fails_with("another run"));
}

TEST_F(Files, OverwritingRemovesOnlyOldResults) {
  for (const char* name : {"prediction.json", "requests.jsonl", "notes.txt",
                           "recommendations/0001.yaml", "recommendations/best.yaml"})
    write(std::string("out/") + name, "old");
  OutputFolder folder("out", true);
  folder.append("prediction.json", "new");
  folder.publish();
  EXPECT_EQ(all_files(), (Contents{{"out/prediction.json", "new"},
                                   {"out/notes.txt", "old"},
                                   {"out/recommendations/best.yaml", "old"}}));
}

TEST_F(Files, AFailureToPublishLeavesOldResults) {
  write("out/prediction.json", "old");
  fs::create_directory("out/requests.jsonl");
  OutputFolder folder("out", true);
  folder.append("prediction.json", "new");
  folder.append("requests.jsonl", "new");
  EXPECT_THAT([&] { folder.publish(); }, fails_with("cannot write requests.jsonl"));
  EXPECT_EQ(all_files(), (Contents{{"out/prediction.json", "old"}}));
}

TEST_F(Files, AFailedWriteIsAnError) {
  OutputFolder folder("out", false);
  rlimit limit{};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit small{2, limit.rlim_max};
  const auto append_too_much = [&] {
    std::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &small);
    folder.append("prediction.json", "too long");
  };
  const bool failed = ::testing::Value(append_too_much, fails_with("cannot write prediction.json"));
  ::setrlimit(RLIMIT_FSIZE, &limit);
  EXPECT_TRUE(failed);
  EXPECT_TRUE(fs::is_empty("."));
}

TEST_F(Files, AKilledRunLeavesOldResults) {
  write("out/prediction.json", "old");
  const auto die_while_writing = [] {
    OutputFolder folder("out", true);
    folder.append("prediction.json", "new");
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(die_while_writing(), ::testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(all_files(), (Contents{{"out/prediction.json", "old"}}));
}

}  // namespace
}  // namespace servecast::io
