// Scores the fixture with the official conformance suite. It needs `npm run build`.
import { execFile } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startFixture } from './dist/app.js';
import { suiteCommand } from './suite.mjs';

const TASKS = [
  'lifecycle',
  'capability-negotiation',
  'wire-fields',
  'request-state-removal',
  'mrtr-input',
  'request-headers',
  'dispatch-and-envelope',
  'required-task-error',
  'mrtr-composition',
].map((name) => `tasks-${name}`);

/** The suite skips these for a server that offers no subscriptions. Here they must run. */
const SUBSCRIPTION_CHECKS = /subscription|notification-filter/;

const REVISIONS = {
  '2026-07-28': {
    // The suite runs these without scoring them. They must pass here all the same.
    unscored: ['http-header-validation', 'http-custom-header-server-validation', ...TASKS],
    expectedFailures: [],
    // The check sends answers to a question that was never asked. Without the signed state they do not count.
    expectedWarnings: ['sep-2322-ignore-unexpected-params'],
  },
  '2025-11-25': {
    unscored: [],
    // All of these need a session, since the client's reply arrives as a second request.
    expectedFailures: [
      'tools-call-sampling',
      'tools-call-elicitation',
      'elicitation-sep1034-defaults',
      'elicitation-sep1330-enums',
    ],
    expectedWarnings: ['server-sse-multiple-streams-session'],
  },
};

/** The runner's output. Its exit code is 1 for an expected failure too, so the saved checks decide. */
function runner(...flags) {
  return new Promise((resolve) => {
    execFile(...suiteCommand(...flags), (_error, stdout, stderr) => resolve(stdout + stderr));
  });
}

async function requiredScenarios(revision) {
  const listing = await runner('list', '--requirements', revision);
  const section = /^Server scenarios.*\n((?: +- .*\n)+)/m.exec(listing);
  if (!section) throw new Error(`The runner listed no scenarios:\n${listing}`);
  return section[1].match(/(?<=- )\S+/g);
}

async function checksByScenario(url, revision) {
  const folder = mkdtempSync(join(tmpdir(), 'conformance-'));
  try {
    const output = await runner('server', '--url', url, '--requirements', revision, '--output-dir', folder);
    if (!output.includes('=== SUMMARY ===')) throw new Error(`The runner did not finish:\n${output}`);
    const saved = readdirSync(folder).filter((name) => existsSync(join(folder, name, 'checks.json')));
    return new Map(
      saved.map((name) => [
        /^server-(.*)-\d{4}-\d\d-\d\dT/.exec(name)[1],
        JSON.parse(readFileSync(join(folder, name, 'checks.json'), 'utf8')),
      ]),
    );
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** As in the suite's own score, a warning does not fail a scenario. One that is not listed still fails the run. */
function judge(checks, { expectedFailures, expectedWarnings }, scenario) {
  const having = (status) => checks.filter((check) => check.status === status);
  const passed = checks.length > 0 && having('FAILURE').length === 0;
  if (expectedFailures.includes(scenario))
    return { passed, surprises: passed ? ['passes, but is listed as an expected failure'] : [] };
  const surprises = [
    ...[...having('FAILURE'), ...having('WARNING').filter(({ id }) => !expectedWarnings.includes(id))].map(
      ({ status, id, errorMessage, description }) => `${status} ${id}: ${errorMessage ?? description}`,
    ),
    ...having('SUCCESS')
      .filter(({ id }) => expectedWarnings.includes(id))
      .map(({ id }) => `${id} passes, but is listed as an expected warning`),
    ...having('SKIPPED')
      .filter(({ id }) => SUBSCRIPTION_CHECKS.test(id))
      .map(({ id }) => `${id} was skipped`),
    ...(checks.length === 0 ? ['ran no check'] : []),
  ];
  return { passed, surprises };
}

async function runOn(platform, revision) {
  const app = await startFixture(platform);
  try {
    return await checksByScenario(`${await app.getUrl()}/mcp`, revision);
  } finally {
    await app.close();
  }
}

const scores = [];
const passedTasks = new Set(TASKS);
const counts = { passed: 0, failed: 0, expected: 0 };
for (const [revision, plan] of Object.entries(REVISIONS)) {
  const required = await requiredScenarios(revision);
  const passedEverywhere = new Set(required);
  for (const platform of ['express', 'fastify']) {
    const checks = await runOn(platform, revision);
    for (const scenario of [...required, ...plan.unscored]) {
      const { passed, surprises } = judge(checks.get(scenario) ?? [], plan, scenario);
      const verdict = surprises.length > 0 ? 'failed' : passed ? 'passed' : 'expected';
      counts[verdict]++;
      if (!passed) for (const scored of [passedEverywhere, passedTasks]) scored.delete(scenario);
      const mark = { passed: 'ok', failed: 'FAILED', expected: 'fails as expected' }[verdict];
      console.log([`${platform} ${revision} ${scenario}: ${mark}`, ...surprises].join('\n    '));
    }
  }
  scores.push(`${passedEverywhere.size}/${required.length} ${revision}`);
}

console.log(
  `\nScenarios: ${counts.passed} passed, ${counts.failed} failed, ${counts.expected} expected to fail`,
);
console.log(`Tasks: ${passedTasks.size}/${TASKS.length} on both platforms`);
console.log(scores.join(', '));
process.exitCode = counts.failed > 0 ? 1 : 0;
