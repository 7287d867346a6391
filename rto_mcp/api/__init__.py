"""One function for each thing a user does. The command line and the server both call these."""

from rto_mcp.core.moved import keep_paths

keep_paths(
    __name__,
    {
        "batch": "api.analyze.batch",
        "doctor": "api.install.doctor",
        "exports": "api.scan.exports",
        "judge": "api.analyze.judge",
        "loop": "api.optimize.loop",
        "optimize_files": "api.optimize.files",
        "reports": "api.analyze.reports",
        "requests": "api.optimize.requests",
        "rewrite": "api.optimize.rewrite",
        "rules": "api.analyze.rules",
        "searches": "api.think.searches",
        "subject": "api.optimize.agent",
    },
)
