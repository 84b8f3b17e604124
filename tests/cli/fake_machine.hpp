#pragma once

// A machine of four GPUs, in bridged pairs 0-2 and 1-3, as a fake nvidia-smi on PATH tells of it.

#include <array>
#include <csignal>
#include <string>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/wait.h>

#include "berth/os/descriptor.hpp"
#include "support/scratch_folder.hpp"

namespace berth {

/// A shell that runs a script, with a pipe for each of its three streams.
class Shell {
 public:
  struct Result {
    /// The exit code, or minus the signal that ended it.
    int status;
    std::string out;
    std::string err;
  };

  explicit Shell(const std::string& script) {
    std::array<Descriptor, 3> its;
    for (std::size_t stream = 0; stream < its.size(); ++stream) {
      std::array<int, 2> ends{};
      EXPECT_EQ(::pipe2(ends.data(), O_CLOEXEC), 0);
      its[stream] = Descriptor(ends[stream == 0 ? 0 : 1]);
      pipes_[stream] = Descriptor(ends[stream == 0 ? 1 : 0]);
    }
    pid_ = ::fork();
    if (pid_ != 0) return;
    for (int stream = 0; stream < 3; ++stream) ::dup2(its[stream].number(), stream);
    for (const int signal : {SIGHUP, SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
    ::execl("/bin/sh", "sh", "-c", script.c_str(), nullptr);
    ::_exit(127);
  }
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;
  ~Shell() {
    if (pid_ > 0) end_by(SIGKILL);
  }

  ::pid_t pid() const { return pid_; }
  /// Each waits for the next line, and is empty if there is none.
  std::string out_line() const { return read(pipes_[1], true); }
  std::string err_line() const { return read(pipes_[2], true); }

  /// Closes its input, and waits for it to end.
  Result finish() {
    pipes_[0].close();
    std::string out = read(pipes_[1], false);
    std::string err = read(pipes_[2], false);
    // After a failure, it may have hung.
    return {end_by(testing::Test::HasFailure() ? SIGKILL : 0), std::move(out), std::move(err)};
  }
  /// Leaves its input open, for any children that it has.
  int end_by(int signal) {
    ::kill(pid_, signal);
    int status = 0;
    ::waitpid(std::exchange(pid_, 0), &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }

 private:
  static std::string read(const Descriptor& pipe, bool one_line) {
    constexpr int kHungMilliseconds = 60'000;
    std::string text;
    ::pollfd readable{pipe.number(), POLLIN, 0};
    for (char c = 0; ::poll(&readable, 1, kHungMilliseconds) == 1; text += c) {
      if (::read(pipe.number(), &c, 1) != 1 || (one_line && c == '\n')) return text;
    }
    ADD_FAILURE() << "hung after printing: " << text;
    return text;
  }

  ::pid_t pid_ = 0;
  std::array<Descriptor, 3> pipes_;
};

class FakeMachine : public testing::Test {
 protected:
  /// A command that prints its GPUs, and runs until its input closes.
  static constexpr const char* kHold = " -- sh hold";
  static constexpr const char* kShow = " -- printenv CUDA_VISIBLE_DEVICES";
  static constexpr const char* kIdle = "3, 49140, 0, Default, [N/A], Disabled, P8";

  void SetUp() override {
    std::filesystem::create_directory(folder / "bin");
    std::filesystem::create_symlink(BERTH_PROGRAM, folder / "bin/berth");
    set_nvidia_smi(R"(echo "$1" >>calls
case $1 in
  topo) cat links ;;
  --query-gpu=*) cat gpus ;;
  --query-compute-apps=*) cat processes ;;
  *) exit 2 ;;
esac)");
    folder.write("links",
                 "\t\x1b[4mGPU0\tGPU1\tGPU2\tGPU3\tCPU Affinity\tNUMA Affinity\x1b[0m\n"
                 "GPU0\t X \tPHB\tNV4\tPHB\t0-11\t0\n"
                 "GPU1\tPHB\t X \tPHB\tNV4\t0-11\t0\n"
                 "GPU2\tNV4\tPHB\t X \tPHB\t0-11\t0\n"
                 "GPU3\tPHB\tNV4\tPHB\t X \t0-11\t0\n");
    folder.write("gpus", row(0) + row(1) + row(2) + row(3));
    folder.write("processes", "");
    folder.write("hold", "echo \"$CUDA_VISIBLE_DEVICES\"; exec cat");
  }

  /// Of the GPU "GPU-a0" and so on.
  static std::string row(int gpu, const std::string& state = kIdle) {
    const std::string n = std::to_string(gpu);
    return n + ", GPU-a" + n + ", 00000000:0" + n + ":00.0, " + state + ", Fake 48GB\n";
  }
  void set_nvidia_smi(const std::string& script) const {
    std::filesystem::permissions(folder.write("bin/nvidia-smi", "#!/bin/sh\n" + script + '\n'),
                                 std::filesystem::perms{0755});
  }

  /// Runs in the folder, and sees none of the test's own GPUs, limits or claims.
  std::string script(const std::string& line) const {
    return "cd '" + (folder / ".").string() +
           "'; export PATH=$PWD/bin:$PATH BERTH_CLAIMS_DIR=$PWD/claims; unset BERTH_CLAIM "
           "CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES "
           "GPU_DEVICE_ORDINAL; " +
           line;
  }
  /// The shell's process becomes `berth place`, with these variables set.
  std::string place(const std::string& flags, const std::string& variables = "") const {
    return script("exec env " + variables + " berth place " + flags);
  }
  Shell::Result run(const std::string& flags, const std::string& variables = "") const {
    return Shell(place(flags, variables)).finish();
  }
  void expect_refused(const std::string& flags, int status, const std::string& message,
                      const std::string& variables = "") const {
    const Shell::Result result = run(flags, variables);
    EXPECT_EQ(result.status, status) << flags;
    EXPECT_EQ(result.out, "") << flags;
    EXPECT_THAT(result.err, testing::HasSubstr(message)) << flags;
  }

  ScratchFolder folder;
};

}  // namespace berth
