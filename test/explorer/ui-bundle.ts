// Stands for lib/explorer/ui-bundle.js in the tests, so that no test meets a stale build.
import { buildExplorerUi } from '../../scripts/explorer-ui.mjs';

export const { script, style } = buildExplorerUi(process.cwd());
