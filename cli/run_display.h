// How a run looks from outside.
#ifndef PLATY_CLI_RUN_DISPLAY_H_
#define PLATY_CLI_RUN_DISPLAY_H_

#include <string>

#include "platy/v1/run.pb.h"

namespace platy::cli {

// Writes to stderr: a line for each event, and on a terminal a progress bar and a line for each
// job below them, redrawn in place.
class RunDisplay {
 public:
  RunDisplay();
  ~RunDisplay() { Draw("", ""); }

  void Show(const v1::RunUpdate& update);

 private:
  // Replaces the live part by `lines`, which stay, and `live`.
  void Draw(const std::string& lines, const std::string& live);

  const bool terminal_;
  int live_lines_ = 0;
  std::string waiting_for_;
};

// What landed, what did not, and why; for stdout.
std::string DescribeReport(const v1::RunReport& report);

}  // namespace platy::cli

#endif  // PLATY_CLI_RUN_DISPLAY_H_
