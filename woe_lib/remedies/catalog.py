"""Lists all the remedies. Those that least change what the reasons mean come first."""

from woe_lib.remedies.budget import LargerBudget
from woe_lib.remedies.cut import OtherCut
from woe_lib.remedies.exact import ExactForm, OtherExactMethod
from woe_lib.remedies.grouping import GroupFeatures
from woe_lib.remedies.more_evidence import MoreRows, MoreRuns
from woe_lib.remedies.remedy import Remedy
from woe_lib.remedies.steadier_model import SteadierModel

REMEDIES: tuple[Remedy, ...] = (
    MoreRows(),
    MoreRuns(),
    ExactForm(),
    LargerBudget(),
    OtherExactMethod(),
    GroupFeatures(),
    OtherCut(),
    SteadierModel(),
)
