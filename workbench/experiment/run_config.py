"""The run configuration: every input that determines a run's result, except the table."""

from dataclasses import dataclass, field

from workbench.evaluation.comparison import ComparisonConditions
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.learning.settings import Settings
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.recipe.recipe import Recipe


@dataclass(frozen=True)
class RunConfig:
    """Equal configurations give equal results. `column_costs` is keyed by column names after the recipe."""

    recipe: Recipe = field(default_factory=Recipe)
    settings: Settings = field(default_factory=Settings)
    cost_matrix: CostMatrix | None = None
    column_costs: dict[str, float] = field(default_factory=dict)
    validation_plan: ValidationPlan = field(default_factory=ValidationPlan)

    @property
    def comparison_conditions(self) -> ComparisonConditions:
        """All fields but `settings`, which a comparison varies."""
        return ComparisonConditions(self.recipe, self.cost_matrix, self.column_costs, self.validation_plan)
