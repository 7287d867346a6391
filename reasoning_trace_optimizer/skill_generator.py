"""Skills, under their earlier names."""

from rto_mcp.api.skills import SkillGenerator, generate_skill_from_loop

__all__ = ["SkillGenerator", "generate_skill_from_loop"]
