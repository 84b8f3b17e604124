#include <random>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "berth/kube/objects/claim_patches.hpp"
#include "reading.hpp"

namespace berth::kube {
namespace {

Quantity so_much(std::string_view text) { return to_quantity(text).value_or(Quantity{-1}); }

/// The driver comes last, as nothing promises that it will not.
ResourceSlice slice_with(const std::string& device, const std::string& spec = "'nodeName': 'n1'") {
  return parse<ResourceSlice>("{'spec': {'devices': [{" + device + "}], " + spec +
                              ", 'driver': 'gpu.x.com'}}");
}

Device device_with(const std::string& fields, const std::string& spec = "'nodeName': 'n1'") {
  const ResourceSlice slice = slice_with(fields, spec);
  EXPECT_EQ(slice.meta.problem, "");
  return slice.devices.at(0);
}

ResourceClaim claim_asking(const std::string& devices) {
  return parse<ResourceClaim>("{'spec': {'devices': {" + devices + "}}}");
}

ResourceClaim claim_for_exactly(const std::string& fields) {
  return claim_asking("'requests': [{'name': 'r', 'exactly': {'deviceClassName': 'c', " + fields +
                      "}}]");
}

TEST(ResourceSlice, HasItsPoolAndSortedAttributesWithDomains) {
  const ResourceSlice slice = slice_with(
      "'name': 'gpu-3', 'allowMultipleAllocations': true, 'attributes': {'type': {'string': ''},"
      "'k.io/numa': {'int': -5000000000}, 'ecc': {'bool': false}, 'cuda': {'version': '9.0.0'}},"
      "'capacity': {'memory': {'value': '80Gi'}, 'k.io/cores': {'value': 7}}",
      "'nodeName': 'n1', 'pool': {'name': 'p', 'generation': 6000000000, 'resourceSliceCount': 2}");
  EXPECT_EQ(std::tie(slice.driver, slice.pool, slice.generation, slice.slices),
            std::tuple("gpu.x.com", "p", 6'000'000'000, 2));
  const Device expected{.name = "gpu-3",
                        .attributes = {{"gpu.x.com/cuda", VersionText{"9.0.0"}},
                                       {"gpu.x.com/ecc", false},
                                       {"gpu.x.com/type", std::string()},
                                       {"k.io/numa", std::int64_t{-5'000'000'000}}},
                        .capacities = {{"k.io/cores", so_much("7")}, {"memory", so_much("80Gi")}},
                        .reach = {.node = "n1"},
                        .is_shareable = true};
  EXPECT_TRUE(slice.devices == std::vector{expected});
  EXPECT_EQ(expected.attribute("gpu.x.com/ecc"), &expected.attributes[1].value);
  EXPECT_EQ(expected.attribute("gpu.x.com/ec"), nullptr);
}

TEST(ResourceSlice, GivesEachDeviceItsOwnReachOrElseTheSlices) {
  const std::string rack =
      "'nodeSelector': {'nodeSelectorTerms': [{'matchExpressions': [{'key': 'rack', 'operator': "
      "'Exists'}]}]}";
  const std::string each = "'perDeviceNodeSelection': true";
  for (const Device& device : {device_with("", rack), device_with(rack, each)}) {
    EXPECT_EQ(describe(device.reach.selector.value_or(NodeSelector{})), "a label rack");
    EXPECT_EQ(device.problem, "");
  }
  EXPECT_EQ(device_with("'nodeName': 'n2'", each).reach.node, "n2");
  EXPECT_TRUE(device_with("'allNodes': true", each) == Device{});
  EXPECT_TRUE(device_with("", "'allNodes': true") == Device{});
  EXPECT_THAT(device_with("", each).problem, HasSubstr("names its nodes in a new way"));
  EXPECT_THAT(device_with("", "'allNodes': false").problem, HasSubstr("names its nodes"));
}

TEST(ResourceSlice, WithholdsJustTheDevicesThatNeedWhatIsNotImplemented) {
  for (const auto& [fields, words] : std::vector<std::pair<std::string, std::string>>{
           {"'taints': [{'effect': 'None'}, {'effect': 'NoSchedule'}]", "has a taint, which berth"},
           {"'consumesCounters': [{'counterSet': 's'}]", "consumes shared counters"},
           {"'bindingConditions': ['Attached']", "has binding conditions"},
           {"'attributes': {'numa': {'ints': [0, 1]}}", "\"numa\" as a list"},
           {"'attributes': {'a': {'int': 0}, 'gpu.x.com/a': {'int': 1}}", "with and without"},
           {"'capacity': {'m': {'value': '100u'}}", "\"100u\" of the capacity"},
           {"'capacity': {'m': {'value': '-1'}}", "\"-1\" of the capacity"},
           {"'capacity': {'m': {'value': 1, 'requestPolicy': {'validSet': 1}}}", "a rule for"},
           {"'capacity': {'m': {'requestPolicy': {'validRange': {'step': 0}}}}", "a rule for"},
           {"'nodeAllocatableResources': {}", "the field \"nodeAllocatableResources\""}}) {
    EXPECT_THAT(device_with(fields).problem, HasSubstr(words));
  }
  EXPECT_THAT(device_with("'bindsToNode': true", "'allNodes': true").problem,
              HasSubstr("bindsToNode"));
  EXPECT_THAT(device_with("", "'nodeName': 'n1', 'skipNodeOperations': ['*']").problem,
              HasSubstr("skipNodeOperations"));
  EXPECT_EQ(
      device_with("'bindsToNode': true, 'taints': [{'effect': 'None'}], 'consumesCounters': []",
                  "'nodeName': 'n1', 'sharedCounters': [{'name': 's'}]")
          .problem,
      "");
}

TEST(DeviceClass, KeepsItsConfigsAsTheyWereWritten) {
  const auto read = parse<DeviceClass>(
      "{'spec': {'config': [{'opaque': {'n': 1e400, 's': '}'}\n}, {'opaque': {} }],"
      "'selectors': [{'cel': {'expression': 'true'}}], 'extendedResourceName': 'x.com/gpu'}}");
  EXPECT_EQ(read.meta.problem, "");
  EXPECT_THAT(read.configs, ElementsAre(R"({"n": 1e400, "s": "}"})", "{}"));
  EXPECT_THAT(read.selectors, ElementsAre("true"));
  for (const char* spec :
       {"'selectors': [{'regex': {}}]", "'config': [{'typed': {}}]", "'suitableNodes': {}"}) {
    EXPECT_THAT(parse<DeviceClass>(fmt::format("{{'spec': {{{}}}}}", spec)).meta.problem,
                HasSubstr("implement"));
  }
}

TEST(ResourceClaim, NamesItsOptionsAsResultsDo) {
  const auto claim = parse<ResourceClaim>(
      "{'metadata': {'name': 'c', 'finalizers': ['a'], 'ownerReferences': [{'uid': 'u', "
      "'controller': true}]},"
      "'spec': {'devices': {'requests': ["
      "{'exactly': {'deviceClassName': 'x', 'adminAccess': true, 'allocationMode': 'All'}, 'name': "
      "'one'},"
      "{'firstAvailable': [{'name': 'big', 'deviceClassName': 'x', 'count': 4, 'tolerations': [],"
      "'capacity': {'requests': {'b': '1Gi', 'a': 2}}, 'selectors': [{'cel': {'expression': "
      "'e'}}]},"
      "{'name': 'small', 'deviceClassName': 'y'}], 'name': 'two'}],"
      "'constraints': [{'matchAttribute': 'x/a'}, {'distinctAttribute': 'x/b', 'requests': "
      "['two']}],"
      "'config': [{'opaque': {'driver': 'x'}, 'requests': ['two/big']}]}}}");
  EXPECT_EQ(std::tie(claim.meta.problem, claim.meta.name, claim.owner), std::tuple("", "c", "u"));
  EXPECT_THAT(claim.finalizers, ElementsAre("a"));
  const DeviceOption big{"two/big", "x", {"e"}, 4, {{"a", so_much("2")}, {"b", so_much("1Gi")}},
                         false,     "[]"};
  const DeviceRequest one{"one", {{"one", "x", {}, std::nullopt, {}, true}}};
  const DeviceRequest two{"two", {big, {"two/small", "y"}}};
  const ClaimSpec expected{
      {one, two}, {{{}, "x/a"}, {{"two"}, "x/b", true}}, {{{"two/big"}, R"({"driver": "x"})"}}};
  EXPECT_TRUE(*claim.spec == expected);

  EXPECT_TRUE(covers({}, two, big));
  EXPECT_TRUE(covers({"two"}, two, big));
  EXPECT_TRUE(covers({"one", "two/big"}, two, big));
  EXPECT_FALSE(covers({"one", "two/small", "big"}, two, big));
}

TEST(ResourceClaim, NotesWhatItAsksThatIsNotImplemented) {
  EXPECT_EQ(claim_for_exactly("'allocationMode': 'Some'").meta.problem,
            "spec.devices.requests[0].exactly.allocationMode is \"Some\", which berth does not "
            "implement");
  for (const auto& [claim, words] : std::vector<std::pair<ResourceClaim, std::string>>{
           {claim_for_exactly("'selectors': [{'regex': {}}]"), "selectors[0] is not a CEL"},
           {claim_for_exactly("'derivedAttributes': []"), "derivedAttributes is a constraint"},
           {claim_for_exactly("'capacity': {'limits': {}}"), "limits is a constraint"},
           {claim_for_exactly("'count': 0"), "count below 1"},
           {claim_asking("'requests': [{'name': 'r'}]"), "neither exactly nor"},
           {claim_asking("'requests': [{'name': 'r', 'exactly': {}}]"), "no deviceClassName"},
           {claim_asking("'constraints': [{'matchExpression': 'x'}]"), "matchExpression is a"},
           {claim_asking("'constraints': [{}]"), "needs one of"},
           {claim_asking("'config': [{'typed': {}}]"), "is not opaque"},
           {claim_asking("'affinity': {}"), "affinity is a constraint"}}) {
    EXPECT_THAT(claim.meta.problem, HasSubstr(words));
  }
  const auto waiting = parse<ResourceClaim>(
      "{'status': {'allocation': {'devices': {'results': [{'bindingConditions': ['Up'], 'device': "
      "'d'}]}}}}");
  EXPECT_THAT(waiting.meta.problem, HasSubstr("bindingConditions"));
  EXPECT_EQ(waiting.allocation.value_or(Allocation{}).results.at(0).device, "d");
}

TEST(Consumption, TakesTheDefaultOrAllOfWhatIsNotAsked) {
  Device device = device_with(
      "'allowMultipleAllocations': true, 'capacity': {'cores': {'value': 100},"
      "'memory': {'value': '80Gi', 'requestPolicy': {'default': '8Gi', 'validRange': {'min': "
      "'2Gi', 'step': '3Gi', 'max': '41Gi'}}},"
      "'slots': {'value': 8, 'requestPolicy': {'default': 1, 'validValues': [1, 2, 4]}}}");
  const auto taking = [](const char* cores, const char* memory, const char* slots) {
    return Portions{
        {"cores", so_much(cores)}, {"memory", so_much(memory)}, {"slots", so_much(slots)}};
  };
  EXPECT_EQ(consumption(device, {}), taking("100", "8Gi", "1"));
  EXPECT_EQ(consumption(device, taking("500m", "1", "3")), taking("500m", "2Gi", "4"));
  EXPECT_EQ(consumption(device, taking("0", "39Gi", "0")), taking("0", "41Gi", "1"));
  for (const Portions& asked : {taking("101", "2Gi", "1"), taking("1", "42Gi", "1"),
                                taking("1", "2Gi", "5"), Portions{{"other", {}}}}) {
    EXPECT_EQ(consumption(device, asked), std::nullopt);
  }
  device.is_shareable = false;
  EXPECT_EQ(consumption(device, {{"cores", so_much("100")}}), Portions{});
  EXPECT_EQ(consumption(device, {{"cores", so_much("101")}}), std::nullopt);
}

TEST(Consumption, IsTheLeastAmountThatARangeAllows) {
  std::mt19937 random(1);
  const auto below = [&](unsigned bound) { return static_cast<int>(random() % bound); };
  for (int turn = 0; turn < 3000; ++turn) {
    const int whole = below(40);
    const int least = below(10);
    const int step = below(6);
    const int most = below(50);
    const int asked = below(45);
    Capacity capacity{"c", {whole}, {.least = Quantity{least}}};
    if (step > 0) capacity.policy.step = Quantity{step};
    if (most <= whole) capacity.policy.most = Quantity{most};
    int amount = least;
    while (amount < asked) amount += std::max(step, 1);
    const auto expected =
        amount <= std::min(whole, most) ? std::optional(Portions{{"c", {amount}}}) : std::nullopt;
    ASSERT_EQ(consumption({.capacities = {capacity}, .is_shareable = true}, {{"c", {asked}}}),
              expected)
        << turn;
  }
}

TEST(ClaimPatches, WriteWhatIsReadBack) {
  using enum Requirement::Operator;
  const Portions consumed{
      {"a", so_much("30Gi")}, {"b", so_much("1500m")}, {"c", {}}, {"d", so_much("1Ei")}};
  const NodeTerm term{{{{"a", kNotIn, {"x"}},
                        {"b", kExists},
                        {"c", kDoesNotExist},
                        {"d", kGreater, {"1"}},
                        {"e", kLess, {"2"}}}},
                      {{"metadata.name", kIn, {"n1"}}}};
  const Allocation allocation{
      {{"r/s", "x.com", "p", "d0", false, "id", consumed}, {"t", "x.com", "p", "d1", true}},
      NodeSelector{{term}}};
  const std::vector<ClaimUser> users{{.name = "p", .uid = "1"}, {"x.com", "jobs", "\"", "2"}};
  const auto claim = Reader().read<ResourceClaim>(reservation_patch("7", users, &allocation));
  EXPECT_EQ(std::tie(claim.meta.problem, claim.meta.version), std::tuple("", "7"));
  EXPECT_TRUE(claim.allocation == allocation);
  EXPECT_TRUE(claim.consumers == users);
}

TEST(ClaimPatches, CarryTheVersionAndPassOnWhatUsersWrote) {
  const Allocation allocation{
      .results = {{"r", "x", "p", "d", false, "", {{"m", so_much("30Gi")}}, R"([{"key":"k"}])"}},
      .class_configs = {{{"r"}, R"({"n":1e400})"}},
      .claim_configs = {{{}, "{}"}}};
  EXPECT_EQ(
      reservation_patch("7", {}, &allocation),
      R"({"metadata":{"resourceVersion":"7"},"status":{"reservedFor":[],"allocation":{)"
      R"("devices":{"results":[{"consumedCapacity":{"m":"30Gi"},"device":"d","driver":"x",)"
      R"("pool":"p","request":"r","tolerations":[{"key":"k"}]}],"config":[{"requests":["r"],)"
      R"("source":"FromClass","opaque":{"n":1e400}},{"source":"FromClaim","opaque":{}}]}}}})");
  EXPECT_EQ(reservation_patch("7", {}, nullptr),
            R"({"metadata":{"resourceVersion":"7"},"status":{"reservedFor":[]}})");
  EXPECT_EQ(deallocation_patch("7"),
            R"({"metadata":{"resourceVersion":"7"},)"
            R"("status":{"allocation":null,"reservedFor":null,"devices":null}})");
  const std::vector<std::string> both{"a", std::string(kClaimFinalizer)};
  for (const std::size_t had : {1U, 2U}) {
    const auto claim =
        Reader().read<ResourceClaim>(finalizer_patch("7", std::span(both).first(had)));
    EXPECT_EQ(std::tie(claim.meta.version, claim.finalizers), std::tuple("7", both));
  }
}

}  // namespace
}  // namespace berth::kube
