"""A search through the Gymnasium environment, keeping the best few at each step."""

import hepegg
from hepegg.gym import RewriteEnv

QUERY = """SELECT ename, dname, grade FROM salgrade, dept, emp
           WHERE emp.deptno = dept.deptno AND sal BETWEEN losal AND hisal AND loc = 'Ghent'"""
STATISTICS = "table,rows\nemp,100000\ndept,400\nsalgrade,12"
RULES = "include standard\nregister JOIN_COMMUTE JOIN_ASSOCIATE"


def beam_search(env: RewriteEnv, width: int = 8, depth: int = 12) -> hepegg.State:
    env.reset(seed=0)
    beam, seen = [env.state], {env.state: env.state.cost}
    for _ in range(depth):
        reached = []
        for state in beam:
            env.state = state
            for action in list(env.matches):
                *_, info = env.step(action)
                if env.state not in seen:
                    seen[env.state] = info["cost"]
                    reached.append(env.state)
                env.state = state
        beam = sorted(reached, key=seen.__getitem__)[:width]
    return min(seen, key=seen.__getitem__)


if __name__ == "__main__":
    plan = hepegg.Plan(QUERY, hepegg.Schema(statistics=STATISTICS))
    best = beam_search(RewriteEnv(plan, RULES))
    print(f"Hep: {hepegg.State(hepegg.optimize(plan)).cost:,.0f}; beam search: {best.cost:,.0f}")
    print(*(f"{step.rule} at {step.at}" for step in best.steps), best, sep="\n")
