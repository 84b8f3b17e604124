"""One device, and CEL selectors for it. In them @ is its driver's attributes, and # capacities."""

import re

from rig.devices import NVIDIA, PCIE_ROOT, device

TRUE, FALSE, ERROR = "true", "false", "error"

# Any number of claims can share it, since by default they take nothing of it.
FREE = {"default": "0", "validRange": {"min": "0"}}
SUBJECT = device(
    "gpu-0",
    {"type": "gpu", "uuid": "GPU-a", "productName": "NVIDIA A100-é", "profile": "1g.5gb",
     "index": 2, f"{NVIDIA}/links": -12, "ecc": True, "mig": False, PCIE_ROOT: "pci0000:20",
     "cuda": {"version": "12.4.0"}, "firmware": {"version": "1.0.0-rc.10+b7"}},
    {"memory": {"value": "80Gi", "requestPolicy": FREE},
     "example.com/lanes": {"value": "1500m", "requestPolicy": FREE}},
    allowMultipleAllocations=True)

KNOWN = {
    TRUE: [
        f"device.driver == '{NVIDIA}' && @.type == 'gpu' && device.allowMultipleAllocations",
        "@.productName.lowerAscii().matches('^.*a100.*$')",
        "#.memory.compareTo(quantity('80Gi')) >= 0 && #.memory.isGreaterThan(quantity('10Gi'))",
        "has(@.uuid) && @.uuid in ['GPU-a', \"GPU-b\"] // A comment.",
        "cel.bind(g, @, g.index == 0 || g.index == 2) && cel.bind(unused, @.none, true)",
        "(@.none || true) && !(@.none && false) && (@.index || @.ecc)",
        "size(device.attributes['none.com']) == 0 && !('none.com' in device.attributes)",
        "has(device.attributes.none) && device.capacity[?'none.com'].hasValue()",
        "@.cuda != '12.4.0' && !('12.4.0' == @.cuda) && @.index != '2'",
        "@.firmware == semver('1.0.0-rc.10') && @.firmware.isGreaterThan(semver('1.0.0-rc.9'))",
        r"""@.productName.endsWith('\xe9') && '\101\u0041' + r'\n' == '''AA\\n'''""",
        "!!@.profile == '1g.5gb' && @.links / 5 == -2 && @.links % 5 == -2",
        "[0, 2].exists(i, @.index / i == 1) && @.all(name, name in @) && size(@) == 10",
    ],
    FALSE: [
        "@.profile == '2g.10gb'", "@.index == '2'", "has(@.pcieRoot)", "has(#.lanes)",
        "#.memory.isLessThan(quantity('80G'))", "@.?none.orValue(false)", "@.none && false",
        "@.cuda in @",
    ],
    ERROR: [
        "@.none == 1", "@.none || false", "device.attributes['none.com'].index == 2", "@.index",
        "@.cuda == '12.4.0'", "@.index.startsWith('2')", "@.index && true", "@.uuid < 3",
        "#.memory == quantity('80GB')", "@.cuda == semver('12.4')",
        "@.index * 9223372036854775807 > 0",
    ],
}

# Each holds in Kubernetes. berth must refuse it, with these words.
UNSUPPORTED = {
    "@.productName.split(' ')[0] == 'NVIDIA'": "split",
    "@.index < 2.5": "2.5",
    "[1, 2].filter(i, i == @.index).size() == 1": "filter",
    "@.type in {'gpu': 1}": "map literals",
    "#.memory.isGreaterThan(quantity('1n'))": "1n",
    "(" * 70 + "@.ecc" + ")" * 70: "deep",
}

# Each form, by the type that it has. <type> is a part of that type.
LEAVES = {
    "bool": ["true", "false", "@.ecc", "@['mig']", "has(@.index)", "has(@.none)", "has(#.memory)",
             "@.?cuda.hasValue()", "@[?'none'].hasValue()", "device.allowMultipleAllocations"],
    "int": ["0", "1", "2", "-12", "0xc", "9223372036854775807", "@.index", "@.links", "size(#)",
            "device.attributes.size()", "@.?index.value()"],
    "text": ["''", "'gpu'", '"GPU-a"', "'A100'", "'2'", r"'\u00e9'", r"r'\d'", "'ecc'", "@.type",
             "@.uuid", "@.productName", "device.driver",
             "device.attributes['resource.kubernetes.io'].pcieRoot"],
    "amount": ["#.memory", "device.capacity['example.com']['lanes']",
               *(f"quantity('{text}')" for text in ("80Gi", "80G", "1.5", "15e-1", "0.078Ti"))],
    "version": ["@.cuda", "@.firmware", *(f"semver('{text}')" for text in (
        "12.4.0+x", "12.10.0", "1.0.0", "1.0.0-rc.9", "1.0.0-rc.10.1", "1.0.0-rc.a"))],
}
# The API server cannot tell the types of these, so they fit anywhere.
UNTYPED = ["@.none", "@.index", "@.uuid", "@.ecc", "@.cuda"]
FORMS = {
    "bool": [
        *3 * ["(<bool> && <bool>)", "(<bool> || <bool>)"], "!(<bool>)",
        "(<bool> || <bool> && <bool>)", "(<bool> ? <bool> : <bool>)", "(<bool> <order> <bool>)",
        *2 * ["(<int> <order> <int>)", "(<text> <order> <text>)"],
        "(<amount> <same> <amount>)", "(<version> <same> <version>)",
        "<amount>.<than>(<amount>)", "<version>.<than>(<version>)",
        "<text>.<within>(<text>)", "<text>.matches(<pattern>)",
        "(<int> in [1, 2, 12])", "(<text> in ['gpu', 'GPU-a'])", "(<text> in @)",
        "(int(<int>) in [int(<int>), 2])", "[0, 2].<each>(n, <int> / n <order> <int>)",
        "@.<each>(name, name.<within>(<text>))", "cel.bind(b, <bool>, b == <bool> || <bool>)",
        "cel.bind(g, @, has(g.ecc) && g.index <order> <int>)"],
    "int": ["(<int> <sum> <int>)", "(<int> <sum> <int> <sum> <int>)", "-(<int>)", "size(<text>)",
            "int(<text>)", "<amount>.compareTo(<amount>)", "<version>.compareTo(<version>)",
            "<version>.<number>()", "(<bool> ? <int> : <int>)", "@.?none.orValue(<int>)",
            "[5, 6, 7][<int>]"],
    "text": ["<text>.lowerAscii()", "<text>.upperAscii()", "(<text> + <text>)", "string(<int>)",
             "@.?uuid.orValue(<text>)"],
    "amount": ["(<bool> ? <amount> : <amount>)"],
    "version": ["(<bool> ? <version> : <version>)"],
}
WORDS = {
    "order": ["==", "!=", "<", "<=", ">", ">="], "same": ["==", "!="], "sum": "+-*/%",
    "than": ["isLessThan", "isGreaterThan"], "within": ["startsWith", "endsWith", "contains"],
    "each": ["all", "exists"], "number": ["major", "minor", "patch"],
    "pattern": ["'^GPU'", "'(?i)a100-.$'", r"r'\d+\b'", "'[[:lower:]]{3}'", "@.type"],
}


def random_selector(random, kind="bool", depth=3):
    if kind in WORDS:
        return random.choice(WORDS[kind])
    if depth < 3 and random.random() < 0.07:
        return random.choice(UNTYPED)
    if depth == 0 or depth < 3 and random.random() < (0.2 if kind == "bool" else 0.6):
        return random.choice(LEAVES[kind])
    return re.sub(r"<(\w+)>", lambda part: random_selector(random, part[1], depth - 1),
                  random.choice(FORMS[kind]))


def spelled_out(selector):
    return (selector.replace("@", f"device.attributes['{NVIDIA}']")
            .replace("#", f"device.capacity['{NVIDIA}']"))
