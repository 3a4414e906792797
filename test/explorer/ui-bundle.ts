// Stands for lib/explorer/ui-bundle.js under jest, so that no test meets a stale build.
import { join } from 'node:path';
import { buildExplorerUi } from '../../scripts/explorer-ui.mjs';

export const { script, style } = buildExplorerUi(join(__dirname, '../..'));
