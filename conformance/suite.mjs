import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const bin = (name) => fileURLToPath(new URL(`node_modules/.bin/${name}`, import.meta.url));

// Installed on first use, since the root's `npm ci` leaves this folder out.
if (!existsSync(bin('conformance'))) {
  execSync('npm ci --no-audit --no-fund --loglevel=error', { cwd: import.meta.dirname, stdio: 'inherit' });
}

/** The program and arguments that run the official suite on the Node.js that it needs. */
export const suiteCommand = (...flags) => [bin('node'), [bin('conformance'), ...flags]];
