//! Well-known libraries, for which summaries exist, against home-made maths, which needs new ones.

use std::collections::BTreeSet;

use proviso_project::ast::Node;
use serde_json::json;

use super::Measure;
use crate::subject::Subject;
use crate::{Evidence, Rules, Severity};

/// Libraries, each with the functions that show it to be the well-known one.
const CURATED: [(&str, &str); 15] = [
    (
        "Arrays",
        "sort findUpperBound lowerBound upperBound unsafeAccess unsafeMemoryAccess",
    ),
    ("BitMaps", "get set setTo unset"),
    ("BytesLib", "concat slice toAddress toUint256"),
    ("CTHelpers", "getConditionId getCollectionId getPositionId"),
    ("ERC1967Utils", "getImplementation upgradeToAndCall"),
    (
        "FixedPointMathLib",
        "mulDiv mulDivDown mulDivUp fullMulDiv mulWad mulWadDown divWad divWadDown sqrt",
    ),
    ("FullMath", "mulDiv mulDivRoundingUp"),
    ("Math", "mulDiv sqrt"),
    (
        "MathUtils",
        "calculateLinearInterest calculateCompoundedInterest mulDivDown mulDivUp",
    ),
    ("PRBMath", "mulDiv mulDivFixedPoint sqrt"),
    (
        "PercentageMath",
        "percentMul percentDiv percentMulDown percentMulUp",
    ),
    ("SafeERC20", "safeTransfer safeTransferFrom"),
    ("ShortStrings", "toShortString toShortStringWithFallback"),
    ("Strings", "toString toHexString"),
    ("WadRayMath", "wadMul rayMul wadMulDown rayMulDown rayMulUp"),
];

const MATHS: &str = "mulDiv mulDivUp fullMulDiv fullMulDivUp mulWad divWad mulWadUp divWadUp sMulWad \
    sDivWad powWad expWad lnWad log2 log2Up log10 rpow rmul rdiv sqrt cbrt fixedPointMul";

pub(super) fn measure(subject: &Subject, _: &Rules) -> Measure {
    let functions = subject.library_functions.iter();
    let hits: BTreeSet<_> = functions
        .filter_map(|function| curated_owner(*function))
        .map(Node::name)
        .collect();
    let is_curated = |owner: Node| {
        owner
            .members("FunctionDefinition")
            .any(|function| curated_owner(function).is_some())
    };
    let evidence: Vec<_> = subject
        .functions
        .iter()
        .map(|function| function.node)
        .filter(|node| lists(MATHS, node.name()) && !node.parent().is_some_and(is_curated))
        .map(|node| {
            Evidence::at(
                node,
                Severity::Medium,
                "home-made maths with no ready summary",
            )
        })
        .collect();
    let hand_rolled: Vec<_> = evidence.iter().map(|item| &item.function).collect();
    Measure {
        score: match (hand_rolled.is_empty(), hits.is_empty()) {
            (false, _) => 0.55,
            (true, true) => 0.85,
            (true, false) => 1.0,
        },
        raw: json!({"curated_hits": hits, "hand_rolled": hand_rolled}),
        evidence,
    }
}

/// The library of `function`, if the two names are on the list.
fn curated_owner(function: Node<'_>) -> Option<Node<'_>> {
    function.parent().filter(|owner| {
        let name = owner.name().trim_end_matches("Upgradeable");
        owner.string("contractKind") == "library"
            && CURATED
                .iter()
                .any(|(library, functions)| *library == name && lists(functions, function.name()))
    })
}

fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}
