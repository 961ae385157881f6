/**
 * What a device does, as functions of a manifest and the ledger's state. Nothing here opens a file
 * or a socket, or reads a clock. {@link deniable.core.Step} puts the parts in order.
 */
package deniable.core;
